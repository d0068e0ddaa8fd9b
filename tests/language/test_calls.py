"""Calls of every kind, within a module and between gfxc's objects and llc's."""

import re

import pytest
from compile_support import GENERATIONS, mnemonics
from language_support import LANES, computed, kernel, linked, results
from support import needs_llvm

import gfxc
from gfxc.target.processors import Target

# Each callee with a call of it, and what that gives.
CALLS = {
    "narrow": (
        """define hidden signext i8 @narrow(i1 zeroext %c, i8 signext %a, i16 zeroext %b, <3 x i8> %v, <3 x i16> %w) {
        %e = extractelement <3 x i8> %v, i32 2
        %f = extractelement <3 x i16> %w, i32 2
        %g = add i16 %b, %f
        %h = trunc i16 %g to i8
        %s = select i1 %c, i8 %a, i8 %e
        %r = sub i8 %s, %h
        ret i8 %r }""",
        """%c = trunc i32 %x to i1
        %a = trunc i32 %x to i8
        %n = call signext i8 @narrow(i1 zeroext %c, i8 signext %a, i16 zeroext 60, <3 x i8> <i8 1, i8 2, i8 3>,
          <3 x i16> <i16 4, i16 5, i16 6>)
        %m = sext i8 %n to i32
        %r = add i32 %m, 100""",
        [(x if x & 1 else 3) + 34 for x in range(64)],
    ),
    "odd": (
        """define hidden {i65, <2 x i24>, <3 x i1>} @odd(i65 %a, <2 x i24> %b, <3 x i1> %c, <2 x i4> %d, i32 %e) {
        %t = zext i32 %e to i65
        %s = add i65 %a, %t
        %r0 = insertvalue {i65, <2 x i24>, <3 x i1>} poison, i65 %s, 0
        %r1 = insertvalue {i65, <2 x i24>, <3 x i1>} %r0, <2 x i24> %b, 1
        %r2 = insertvalue {i65, <2 x i24>, <3 x i1>} %r1, <3 x i1> %c, 2
        ret {i65, <2 x i24>, <3 x i1>} %r2 }""",
        """%p = call {i65, <2 x i24>, <3 x i1>} @odd(i65 u0xffffffffffffffe0, <2 x i24> <i24 1, i24 500>,
          <3 x i1> <i1 0, i1 0, i1 1>, <2 x i4> zeroinitializer, i32 %x)
        %a = extractvalue {i65, <2 x i24>, <3 x i1>} %p, 0
        %b = extractvalue {i65, <2 x i24>, <3 x i1>} %p, 1
        %c = extractvalue {i65, <2 x i24>, <3 x i1>} %p, 2
        %carry = icmp slt i65 %a, 0
        %last = extractelement <3 x i1> %c, i32 2
        %both = and i1 %carry, %last
        %e = extractelement <2 x i24> %b, i32 1
        %w = zext i24 %e to i32
        %r = select i1 %both, i32 %w, i32 0""",
        [500 * (x >= 32) for x in range(64)],
    ),
    "many": (
        """define hidden [40 x i32] @many([30 x i32] %a, i64 %split, i32 %last) {
        %h = lshr i64 %split, 32
        %t = trunc i64 %h to i32
        %e = extractvalue [30 x i32] %a, 29
        %m = mul i32 %t, %last
        %s = add i32 %m, %e
        %r = insertvalue [40 x i32] zeroinitializer, i32 %s, 39
        ret [40 x i32] %r }""",
        """%a = insertvalue [30 x i32] zeroinitializer, i32 9, 29
        %p = call [40 x i32] @many([30 x i32] %a, i64 u0x500000001, i32 %x)
        %r = extractvalue [40 x i32] %p, 39""",
        LANES * 5 + 9,
    ),
    "in_memory": (
        """define hidden void @in_memory(ptr addrspace(5) sret(i32) %o, ptr addrspace(5) byval([3 x i8]) %pad,
          ptr addrspace(5) byval({i8, i32}) align 8 %v, ptr addrspace(5) byref(i32) %w) {
        %f = getelementptr {i8, i32}, ptr addrspace(5) %v, i32 0, i32 1
        %a = load i32, ptr addrspace(5) %f
        store volatile i32 0, ptr addrspace(5) %f
        %b = load i32, ptr addrspace(5) %w
        %s = mul i32 %a, %b
        store i32 %s, ptr addrspace(5) %o
        ret void }""",
        """%v = alloca {i8, i32}, align 8, addrspace(5)
        %o = alloca i32, addrspace(5)
        %f = getelementptr {i8, i32}, ptr addrspace(5) %v, i32 0, i32 1
        store i32 %x, ptr addrspace(5) %f
        call void @in_memory(ptr addrspace(5) sret(i32) %o, ptr addrspace(5) byval([3 x i8]) %v,
          ptr addrspace(5) byval({i8, i32}) align 8 %v, ptr addrspace(5) byref(i32) %f)
        %a = load i32, ptr addrspace(5) %o
        %b = load i32, ptr addrspace(5) %f
        %r = add i32 %a, %b""",
        LANES * LANES + LANES,
    ),
    "scalars": (
        """define hidden i32 @scalars(i32 inreg %a, i32 %b, <20 x i32> inreg %c) {
        %e = extractelement <20 x i32> %c, i32 5
        %f = extractelement <20 x i32> %c, i32 19
        %s = mul i32 %a, %b
        %t = add i32 %s, %e
        %r = add i32 %t, %f
        ret i32 %r }""",
        """%u = insertelement <20 x i32> zeroinitializer, i32 100, i32 5
        %v = insertelement <20 x i32> %u, i32 1000, i32 19
        %r = call i32 @scalars(i32 inreg 3, i32 %x, <20 x i32> inreg %v)""",
        LANES * 3 + 1100,
    ),
    "inputs": (
        """define hidden i32 @inputs() {
        %x = call i32 @llvm.amdgcn.workitem.id.x()
        %g = call i32 @llvm.amdgcn.workgroup.id.y()
        %p = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
        %q = getelementptr i8, ptr addrspace(4) %p, i32 12
        %n = load i32, ptr addrspace(4) %q
        %s = add i32 %x, %g
        %r = add i32 %s, %n
        ret i32 %r }""",
        "%r = call i32 @inputs()",
        LANES + 64,
    ),
    "variadic": (
        """define hidden i32 @variadic(i32 %n, ...) {
        %list = alloca ptr, addrspace(5)
        %copy = alloca ptr, addrspace(5)
        call void @llvm.va_start(ptr addrspace(5) %list)
        call void @llvm.va_copy(ptr addrspace(5) %copy, ptr addrspace(5) %list)
        %p = load ptr, ptr addrspace(5) %copy
        %q = getelementptr i8, ptr %p, i32 4
        %d = load double, ptr %q, align 4
        %u = getelementptr i8, ptr %p, i32 12
        %c = load i32, ptr %u
        call void @llvm.va_end(ptr addrspace(5) %list)
        %i = fptosi double %d to i32
        %s = mul i32 %i, %c
        %r = add i32 %s, %n
        ret i32 %r }""",
        "%r = call i32 (i32, ...) @variadic(i32 7, i16 1, double 6.0, i32 %x)",
        LANES * 6 + 7,
    ),
    "apply": (
        """define hidden i32 @apply(ptr %f, i32 %a) {
        %r = tail call i32 %f(i32 %a)
        ret i32 %r }""",
        """%odd = trunc i32 %x to i1
        %f = select i1 %odd, ptr @sum, ptr @twice
        %n = and i32 %x, 7
        %y = call i32 @apply(ptr %f, i32 %n)
        %r = add i32 %y, %x""",
        [x + (sum(range(x % 8 + 1)) if x & 1 else x % 8 * 2) for x in range(64)],
    ),
    "grow": (
        """define hidden i32 @grow(i32 %n) {
        %mark = call ptr addrspace(5) @llvm.stacksave.p5()
        %count = add i32 %n, 1
        %a = alloca i32, i32 %count, align 64, addrspace(5)
        %e = getelementptr i32, ptr addrspace(5) %a, i32 %n
        store volatile i32 %n, ptr addrspace(5) %e
        %b = alloca i32, i32 %count, addrspace(5)
        store volatile i32 -1, ptr addrspace(5) %b
        %v = load volatile i32, ptr addrspace(5) %e
        call void @llvm.stackrestore.p5(ptr addrspace(5) %mark)
        ret i32 %v }""",
        "%n = and i32 %x, 15\n%r = call i32 @grow(i32 %n)",
        LANES & 15,
    ),
}
TARGETS_OF_POINTERS = """
define internal i32 @twice(i32 %a) noinline {
  %r = add i32 %a, %a
  ret i32 %r
}
define internal i32 @sum(i32 %n) {
entry:
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %less = sub i32 %n, 1
  %rest = call i32 @sum(i32 %less)
  %total = add i32 %rest, %n
  br label %end
end:
  %r = phi i32 [0, %entry], [%total, %more]
  ret i32 %r
}
"""
CALLEES = "\n".join(callee for callee, _, _ in CALLS.values())
CALLERS = TARGETS_OF_POINTERS + "".join(kernel(call, f"call_{name}") for name, (_, call, _) in CALLS.items())
DECLARATIONS = "".join(re.sub(r"define(.*?\)) \{\n.*", r"declare\1\n", each[0], flags=re.S) for each in CALLS.values())


def assert_all_right(code, names):
    assert {name: results(code, f"call_{name}") for name in names} == {name: list(CALLS[name][2]) for name in names}


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize("cpu", GENERATIONS)
def test_calls_within_a_module(cpu, opt_level):
    names = [name for name in CALLS if cpu != "gfx600" or name != "variadic"]  # a va_list is a flat pointer
    text = TARGETS_OF_POINTERS + "".join(CALLS[name][0] + kernel(CALLS[name][1], f"call_{name}") for name in names)
    assert_all_right(gfxc.compile(text, mcpu=cpu, opt_level=opt_level, check=True), names)


@needs_llvm
@pytest.mark.parametrize("we_call", [True, False])
@pytest.mark.parametrize("cpu", ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_calls_to_and_from_llc(cpu, we_call, tmp_path):
    # llc gives a kernel only as many registers as some function of its own module takes.
    roomy = 'define void @roomy() {\ncall void asm sideeffect "", "~{v63},~{s95}"()\nret void\n}\n'
    halves = [DECLARATIONS + CALLERS + roomy, CALLEES]
    # Where s[0:3] hold the scratch descriptor, llc 22's callers put inreg arguments there, but its callees do not look.
    is_at_odds = not we_call and Target(cpu).has("scratch_descriptor")
    names = [name for name in CALLS if name != "scalars" or not is_at_odds]
    assert_all_right(linked(tmp_path, cpu, *(halves if we_call else halves[::-1])), names)


@pytest.mark.parametrize("cpu", GENERATIONS)
def test_a_tail_call_is_a_jump(cpu):
    text = f"""{TARGETS_OF_POINTERS}
    define i32 @forward(i32 %a, i32 %b) noinline {{
      %c = call i32 @sum(i32 3)
      %s = add i32 %b, %c
      %r = tail call i32 @twice(i32 %s)
      ret i32 %r
    }}"""
    assert computed(text + kernel("%r = call i32 @forward(i32 0, i32 %x)"), cpu) == (LANES * 2 + 12).tolist()
    wrapper = "declare hidden void @g(i32)\ndefine void @f(i32 %a) {\ntail call void @g(i32 %a)\nret void\n}"
    assert not {"s_swappc_b64", "v_writelane_b32"} & set(mnemonics(wrapper, cpu))


def test_va_arg_steps_by_dwords():
    text = """define i32 @pick(...) {
    %l = alloca ptr, addrspace(5)
    call void @llvm.va_start(ptr addrspace(5) %l)
    %a = va_arg ptr addrspace(5) %l, i8
    %b = va_arg ptr addrspace(5) %l, {i32, i32}
    %c = va_arg ptr addrspace(5) %l, i32
    %d = extractvalue {i32, i32} %b, 1
    %r = mul i32 %c, %d
    ret i32 %r }"""
    body = """%p = alloca {i32, i32}, addrspace(5)
    store {i32, i32} {i32 1, i32 11}, ptr addrspace(5) %p
    %r = call i32 (...) @pick(i8 5, ptr addrspace(5) byval({i32, i32}) %p, i32 %x)"""
    assert computed(text + kernel(body), "gfx1100") == (LANES * 11).tolist()


@pytest.mark.parametrize("cpu", ["gfx700", "gfx900", "gfx1201"])
def test_functions_find_static_and_dynamic_lds(cpu):
    text = """@own = addrspace(3) global [64 x i32] poison
    @shared = addrspace(3) global [64 x i32] poison
    @rest = external addrspace(3) global [0 x i32], align 16
    @table = addrspace(4) constant [1 x ptr] [ptr @swap]
    define internal i32 @swap(i32 %x) {
      %s = getelementptr i32, ptr addrspace(3) @shared, i32 %x
      %d = getelementptr i32, ptr addrspace(3) @rest, i32 %x
      store i32 1000, ptr addrspace(3) %d
      %r = load i32, ptr addrspace(3) %s
      ret i32 %r
    }
    """
    body = """%o = getelementptr i32, ptr addrspace(3) @own, i32 %x
    %s = getelementptr i32, ptr addrspace(3) @shared, i32 %x
    %d = getelementptr i32, ptr addrspace(3) @rest, i32 %x
    store i32 5, ptr addrspace(3) %o
    store i32 %x, ptr addrspace(3) %s
    %f = load volatile ptr, ptr addrspace(4) @table
    %a = call i32 %f(i32 %x)
    %b = load i32, ptr addrspace(3) %o
    %c = load i32, ptr addrspace(3) %d
    %t = mul i32 %a, %b
    %r = add i32 %t, %c"""
    assert computed(text + kernel(body), cpu, lds=256) == (LANES * 5 + 1000).tolist()


def test_the_return_address_is_in_the_caller():
    text = """define ptr @back() noinline {
    %r = call ptr @llvm.returnaddress(i32 0)
    ret ptr %r }"""
    body = """%a = call ptr @back()
    %i = ptrtoint ptr %a to i32
    %k = ptrtoint ptr @k to i32
    %d = sub i32 %i, %k
    %near = icmp ult i32 %d, 200
    %r = zext i1 %near to i32"""
    assert computed(text + kernel(body), "gfx900") == [1] * 64


def test_a_kernel_has_no_room_for_the_lds_of_unrelated_functions():
    text = ""
    for name in "kj":
        text += f"""@{name}.cells = addrspace(3) global [10000 x i32] poison
        define internal i32 @{name}.read(i32 %x) noinline {{
          %cell = getelementptr i32, ptr addrspace(3) @{name}.cells, i32 %x
          %r = load i32, ptr addrspace(3) %cell
          ret i32 %r
        }}
        """
        body = f"""%cell = getelementptr i32, ptr addrspace(3) @{name}.cells, i32 %x
        store i32 %x, ptr addrspace(3) %cell
        %r = call i32 @{name}.read(i32 %x)"""
        text += kernel(body, name)
    code = gfxc.compile(text, mcpu="gfx1030", check=True)
    for name in "kj":
        assert code.kernels[name].lds == 40000
        assert results(code, name) == LANES.tolist()


@pytest.mark.parametrize("cpu", ["gfx803", "gfx1201"])
def test_a_kernels_number_reaches_its_functions(cpu):
    text = """@table = addrspace(4) constant ptr @inner
    define i32 @inner() {
      %r = call i32 @llvm.amdgcn.lds.kernel.id()
      ret i32 %r
    }
    define i32 @outer() noinline {
      %f = load volatile ptr, ptr addrspace(4) @table
      %r = call i32 %f()
      ret i32 %r
    }
    !0 = !{i32 42}
    """
    caller = kernel("%r = call i32 @outer()").replace(") {", ") !llvm.amdgcn.lds.kernel.id !0 {")
    assert computed(text + caller, cpu) == [42] * 64
