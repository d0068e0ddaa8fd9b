import pytest

from gfxc.errors import Error
from gfxc.ir import intrinsics
from gfxc.ir.parser import parse_module
from gfxc.ir.verifier import verify_module

HEADER = "define void @f(i32 %i, float %x, ptr %p, i1 %c, <2 x i32> %v) {\nentry:\n"
DIAMOND = "br i1 %c, label %a, label %b\na:\n%r = add i32 %i, 1\nbr label %b\nb:\n"


def verify(text):
    verify_module(parse_module(text, "in.ll"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("%r = add float %x, %x", "add takes integers, not float"),
        ("%r = fadd i32 %i, %i", "fadd takes floats, not i32"),
        ("%r = and nsw i32 %i, %i", "and cannot be nsw"),
        ("%r = zext i32 %i to i16", "cannot zext i32 to i16"),
        ("%r = bitcast ptr %p to i64", "cannot bitcast ptr to i64"),
        ("%r = icmp eq float %x, %x", "icmp cannot take float, float"),
        ("%r = select i1 %c, i32 %i, float %x", "select cannot take i1, i32, float"),
        ("%r = insertelement <2 x i32> %v, float %x, i32 0", "insertelement cannot take"),
        ("%r = shufflevector <2 x i32> %v, <2 x i32> %v, <1 x i32> <i32 4>", "index 4 is past both vectors"),
        ("%r = extractvalue { i32 } undef, 1", "{ i32 } has no member 1"),
        ("%r = getelementptr { i32 }, ptr %p, i32 0, i32 %i", "must be an i32 constant below 1"),
        ("%r = getelementptr i32, ptr %p, i32 0, i32 0", "cannot index into i32"),
        ("%r = load i32, i32 %i", "load cannot take i32"),
        ("%r = load [99999999 x {}], ptr %p", "a value has at most"),
        ("%r = load atomic i32, ptr %p release, align 4", "load cannot be release"),
        ("%r = atomicrmw fadd ptr %p, i32 1 monotonic", "atomicrmw fadd cannot take i32"),
        ("%r = cmpxchg ptr %p, i24 0, i24 1 monotonic monotonic", "a power of two of bytes"),
        ('fence syncscope("galaxy") acquire', "unknown synchronisation scope 'galaxy'"),
        ("store i32 ptrtoint (i32 1 to i32), ptr %p", "cannot ptrtoint i32 to i32"),
        ("ret i32 0", "the function returns void"),
        ("br label %entry", "nothing may branch to the entry block"),
        ("switch i32 %i, label %a [i32 1, label %a i32 1, label %a] a:", "the case 1 appears twice"),
        ("%r = add i32 %r, 1", "'%r' is used before its definition"),
        (DIAMOND + "%s = add i32 %r, 1", "'%r' does not dominate this use"),
        (DIAMOND + "%s = phi i32 [%r, %entry], [%r, %a]", "'%r' does not dominate this use"),
        (DIAMOND + "%s = phi i32 [%r, %a]", "the phi has 1 inputs, but 2 edges enter"),
        (DIAMOND + "%s = phi i32 [%r, %a], [%r, %a]", "an input from block 'a' with no edge"),
        (DIAMOND + "freeze i32 0\n%s = phi i32 [0, %entry], [%r, %a]", "phis must come first"),
        ("br i1 %c, label %a, label %a\na:\n%r = phi i32 [0, %entry], [1, %entry]", "different inputs from"),
        ("%r = call float @llvm.sqrtt.f32(float %x)", "did you mean 'llvm.sqrt'?"),
        ("%r = call i32 @llvm.amdgcn.workitem.idx()", "did you mean 'llvm.amdgcn.workitem.id.x'?"),
        ("%r = call float @llvm.fma.f32(float %x)", "'llvm.fma' takes 3 arguments, not 1"),
        ("%r = call i32 @llvm.fabs.i32(i32 %i)", "the result of 'llvm.fabs' must be a floating-point value, not i32"),
        ("%r = call i32 @llvm.umin.i32(i32 %i, i1 %c)", "argument 2 of 'llvm.umin' must be i32, not i1"),
        ("%r = call i32 @llvm.abs.i32(i32 %i, i1 %c)", "argument 2 of 'llvm.abs' must be a constant"),
        ("%r = load i32, ptr %p, !range !{i32 1, i8 2}", "!range must hold pairs of integer constants of type i32"),
        ("%r = call range(i8 0, 2) i32 %p()", "range(i8 0, 2) does not apply to i32"),
        ('call void asm "", "=v,v"(i32 %i)', "name 1 outputs and 1 inputs, but the call has 0 and 1"),
        ("call amdgpu_kernel void %p()", "a kernel cannot be called"),
        ("call void %p(i32 byval(i32) 0)", "need a pointer to a type with a size"),
    ],
)
def test_the_last_line_is_refused(lines, message):
    with pytest.raises(Error) as caught:
        verify(f"{HEADER}{lines}\nret void\n}}")
    assert message in caught.value.message
    assert caught.value.line == (HEADER + lines).count("\n") + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("declare amdgpu_kernel i32 @k()", "a kernel must return void"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "an alias must lead to a variable or a function"),
        ("%t = type { %t }\n@g = global %t zeroinitializer", "a variable cannot have type %t"),
    ],
)
def test_bad_globals_are_refused(text, message):
    with pytest.raises(Error, match=message):
        verify(text)


def test_unreachable_code_need_not_be_dominated():
    module = parse_module(
        HEADER + "ret void\ndead:\n%a = add i32 %b, 1\n%b = add i32 %a, 1\nbr label %dead\n}", "in.ll"
    )
    verify_module(module)
    first, second, _ = module.functions[0].body[1].instructions
    assert first.args[0] is second


def test_every_row_of_the_intrinsic_table_is_found():
    names = [row.partition(" ")[0] for row in intrinsics._table().strip().splitlines()]
    assert [intrinsics.find(name).name for name in names] == names
    assert [intrinsics.find(name) for name in ("", "a", "amdgcn", "zzz")] == [None] * 4


def test_traits_of_intrinsics():
    assert intrinsics.is_pure("fma") and not intrinsics.is_convergent("fma")
    assert intrinsics.is_convergent("amdgcn.ballot") and not intrinsics.is_pure("amdgcn.ballot")
    assert not intrinsics.is_pure("trap") and not intrinsics.is_pure("memcpy")
    assert not intrinsics.find("masked.load").writes_memory and intrinsics.find("masked.store").writes_memory
