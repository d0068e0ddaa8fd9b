"""The places where divergence makes back ends go wrong."""

import pytest
from compile_support import assert_right

PROGRAMS = {
    "a uniform value leaves a divergent loop": """
define i32 @f(i32 %x) {
entry:
  %limit = and i32 %x, 15
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %square = mul i32 %i, %i
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %limit
  br i1 %more, label %loop, label %done
done:
  ret i32 %square
}""",
    "a boolean leaves a divergent loop by two exits": """
define i1 @f(i32 %x, i32 %y) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %odd = phi i1 [false, %entry], [%flipped, %latch]
  %low = and i32 %x, 7
  %found = icmp eq i32 %i, %low
  br i1 %found, label %done, label %latch
latch:
  %flipped = xor i1 %odd, true
  %next = add i32 %i, 1
  %other = and i32 %y, 7
  %more = icmp ult i32 %i, %other
  br i1 %more, label %loop, label %done
done:
  %r = phi i1 [%odd, %loop], [%flipped, %latch]
  ret i1 %r
}""",
    "phis swap": """
define i32 @f(i32 %x, i32 %y) {
entry:
  br label %loop
loop:
  %a = phi i32 [%x, %entry], [%b, %loop]
  %b = phi i32 [%y, %entry], [%a, %loop]
  %n = phi i32 [%x, %entry], [%half, %loop]
  %half = lshr i32 %n, 3
  %more = icmp ne i32 %half, 0
  br i1 %more, label %loop, label %done
done:
  %r = sub i32 %a, %b
  ret i32 %r
}""",
    "a loop has two entries": """
define i32 @f(i32 %x, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = phi i32 [%x, %entry], [%b.next, %right]
  %a.next = lshr i32 %a, 2
  %a.more = icmp ugt i32 %a.next, 5
  br i1 %a.more, label %right, label %done
right:
  %b = phi i32 [%x, %entry], [%a.next, %left]
  %b.next = udiv i32 %b, 3
  %b.more = icmp ugt i32 %b.next, 9
  br i1 %b.more, label %left, label %done
done:
  %r = phi i32 [%a.next, %left], [%b.next, %right]
  ret i32 %r
}""",
    "a switch falls through and returns early": """
define i32 @f(i32 %x, i32 %y) {
entry:
  %key = and i32 %x, 7
  switch i32 %key, label %done [i32 1, label %one  i32 2, label %two  i32 5, label %two  i32 6, label %early]
one:
  %quotient = udiv i32 %y, 7
  br label %two
two:
  %t = phi i32 [%quotient, %one], [%y, %entry], [%y, %entry]
  %rest = urem i32 %t, 11
  br label %done
early:
  ret i32 99
done:
  %r = phi i32 [%rest, %two], [%x, %entry]
  ret i32 %r
}""",
}


@pytest.mark.parametrize("options", [{"opt_level": 0}, {}], ids=["O0", "O2"])
@pytest.mark.parametrize("cpu", ["gfx803", "gfx942", "gfx1100"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_divergent_control_flow(name, cpu, options):
    assert_right(PROGRAMS[name], cpu, **options)
