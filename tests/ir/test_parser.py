import re
from pathlib import Path

import pytest
from support import SHARED, needs_shared

from gfxc.errors import Error
from gfxc.ir.parser import parse_module
from gfxc.ir.printer import module_text
from gfxc.ir.values import source_place
from gfxc.ir.verifier import verify_module

HERE = Path(__file__).parent
LANGUAGE = (HERE / "language.ll").read_text()


def read(text):
    module = parse_module(text, "in.ll")
    verify_module(module)
    return module


def instructions(text):
    return [re.sub(r"[!#]\d+", "N", line.strip()) for line in text.splitlines() if line.startswith("  ")]


def body(parameters, lines, rest=""):
    """The printed instructions of a function, less its return."""
    return instructions(module_text(read(f"define void @f({parameters}) {{\n{lines}\nret void\n}}\n{rest}")))[:-1]


def test_instructions_print_as_written():
    assert instructions(module_text(read(LANGUAGE))) == instructions(LANGUAGE)


def test_printed_text_reads_back_the_same():
    printed = module_text(read(LANGUAGE))
    assert module_text(read(printed)) == printed


@pytest.mark.parametrize(
    "damage",
    [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n"), lambda text: text.replace(" ", "\xa0")],
)
def test_pasted_text_is_the_clean_text(damage):
    assert module_text(read(damage(LANGUAGE))) == module_text(read(LANGUAGE))


def test_typed_pointers_become_opaque():
    lines = """
        %a = getelementptr %list, %list addrspace(1)* %p, i32 0, i32 1
        %b = load %list*, %list* addrspace(1)* %a
        call void bitcast (void (i32)* @g to void (float)*)(float 1.0)
        store i8* getelementptr ([2 x i8], [2 x i8]* @s, i32 0, i32 0), i8** null"""
    rest = "%list = type { void (%list)*, %list* }\ndeclare void @g(i32)\n@s = external global [2 x i8]"
    assert body("%list addrspace(1)* %p", lines, rest) == [
        "%a = getelementptr %list, ptr addrspace(1) %p, i32 0, i32 1",
        "%b = load ptr, ptr addrspace(1) %a, align 8",
        "call void @g(float 1.000000e+00)",
        "store ptr @s, ptr null, align 8",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "%r = call i32 @llvm.amdgcn.atomic.inc.i32.p3i32(ptr addrspace(3) %l, i32 %i, i32 2, i32 0, i1 true)",
            ['%r = atomicrmw volatile uinc_wrap ptr addrspace(3) %l, i32 %i syncscope("agent") monotonic, align 4'],
        ),
        (
            "%r = call float @llvm.amdgcn.global.atomic.fadd.f32.p1.f32(ptr addrspace(1) %g, float %x)",
            [
                '%r = atomicrmw fadd ptr addrspace(1) %g, float %x syncscope("agent") seq_cst, align 4, '
                "!amdgpu.ignore.denormal.mode N, !amdgpu.no.fine.grained.memory N"
            ],
        ),
        (
            "%r = call float @llvm.amdgcn.ldexp.f32(float %x, i32 %i)",
            ["%r = call float @llvm.ldexp.f32.i32(float %x, i32 %i)"],
        ),
        ("%r = call float @llvm.sqrt.float(float %x)", ["%r = call float @llvm.sqrt.f32(float %x)"]),
        ("%r = call i32 @llvm.ctlz.i32(i32 %i)", ["%r = call i32 @llvm.ctlz.i32(i32 %i, i1 false)"]),
        (
            "%r = call i16 @llvm.convert.to.fp16.f32(float %x)",
            ["%1 = fptrunc float %x to half", "%r = bitcast half %1 to i16"],
        ),
        (
            "call void @llvm.memset.p1i8.i32(ptr addrspace(1) %g, i8 0, i32 %i, i32 8, i1 false)",
            ["call void @llvm.memset.p1.i32(ptr addrspace(1) align 8 %g, i8 0, i32 %i, i1 false)"],
        ),
        ("call void @llvm.lifetime.end.p0i8(i64 4, i8* null)", ["call void @llvm.lifetime.end.p0(ptr null)"]),
        ("call void @llvm.dbg.value(metadata i32 %i, metadata !{}, metadata !DIExpression())", []),
        ('call void @llvm.assume(i1 true) ["align"(ptr null, i32 4)]', ["call void @llvm.assume(i1 true)"]),
    ],
)
def test_old_intrinsics_are_upgraded(old, new):
    assert body("ptr addrspace(1) %g, ptr addrspace(3) %l, i32 %i, float %x", old) == new


def test_old_attributes_are_upgraded():
    text = 'declare void @f(i8* nocapture, i16* byval) argmemonly #0 #1 readonly\nattributes #0 = { "a"="b" }\n'
    function = read(text + "attributes #1 = { denormal_fpenv(float: preservesign|ieee) }").functions[0]
    assert function.attributes.get("memory") == "argmem: read"
    assert function.attributes.get("a") == "b"
    assert function.attributes.get("denormal-fp-math-f32") == "preserve-sign,ieee"
    assert function.arguments[0].attributes.get("captures") == "none"
    assert function.arguments[1].attributes.type.bits == 16


def test_numbers_may_have_gaps():
    assert body("i32 %5", "%900000000000 = add i32 %5, 1\nmul i32 %900000000000, %5") == [
        "%2 = add i32 %0, 1",
        "%3 = mul i32 %2, %0",
    ]


def test_invoke_is_a_call_that_returns():
    lines = "invoke void @f() to label %a unwind label %b\nb:\n%e = landingpad i32 cleanup\nresume i32 %e\na:"
    assert body("", lines) == [
        "call void @f()",
        "br i1 true, label %a, label %b",
        "%e = freeze i32 poison",
        "unreachable",
    ]


def test_debug_information_gives_places():
    module = read((HERE / "debug.ll").read_text())
    add, _, ret = module.functions[0].body[0].instructions
    assert str(module.error(add.position, "why")) == "in.ll:3:3: error: why (from twice.c:12:5)"
    assert source_place(add) == ("twice.c", 12, 5)
    assert source_place(ret) == ("", 0, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello", "1:1: error: expected a definition or declaration of LLVM IR, not 'hello'"),
        ("define void @f() {\n  ret void", "2:11: error: expected an instruction, but the file ends"),
        ("define void @f() {\n  %a = ad i32 1, 2", "2:8: error: expected an instruction, not 'ad'"),
        ("define void @f() {\n  %a = add i32 1, 2\n}", "3:1: error: the block before this does not end"),
        ("define i32 @f() {\n  ret i32 %é\n}", "2:12: error: expected a name, not 'é'"),
        ("define i32 @f() {\n  ret i32 %x\n}", "2:11: error: '%x' is not defined"),
        ("define i32 @f(i8 %x) {\n  ret i32 %x\n}", "2:11: error: '%x' has type i8, but is used as i32"),
        ("define i32 @f() {\n  ret i32 %0\n}", "2:11: error: '%0' is not defined"),
        ("define void @f() {\n  br label %x\n}", "2:12: error: there is no block '%x'"),
        ("define void @f(i8 %x, i8 %x) {", "1:23: error: '%x' is defined twice"),
        ("@a = global ptr @b", "1:17: error: '@b' is not defined"),
        ("@a = global [2 x i8] [i8 1]", "1:1: error: [2 x i8] has 2 members, not 1"),
        ("@a = global i8 0, align 3", "1:1: error: an alignment must be a power of two"),
        ('@a = global [1 x i8] c"a', "1:23: error: the string does not end"),
        ("!a = !{!7}", "1:8: error: '!7' is not defined"),
        ("@a = global i99999999 0", "1:1: error: integers have 1 to 8192 bits"),
        ("@a = global <99999999 x i8> splat (i8 1)", "1:1: error: vectors have 1 to 4096 elements"),
        ("@a = global " + "[1 x " * 9999, "nest at most 100 deep"),
        ("@a = global ptr " + "bitcast (ptr " * 9999, "nest at most 100 deep"),
        ("!0 = " + "!{" * 9999, "nest at most 100 deep"),
        ("".join(f"%t{n} = type {{ %t{n + 1} }}\n" for n in range(999)), "nest at most 100 deep"),
        ("%t0 = type {}\n" + "".join(f"%t{n + 1} = type {{%t{n}, %t{n}}}\n" for n in range(64)), "is made of at most"),
        ("@a = global i64 " + "9" * 9999, "the number is too long"),
    ],
    ids=lambda text: text[:40],
)
def test_errors_say_where_and_why(text, message):
    with pytest.raises(Error) as caught:
        read(text)
    assert message in str(caught.value)
    assert caught.value.file == "in.ll"


@needs_shared
def test_a_sample_of_real_files_reads_back_the_same():
    paths = [path for path in sorted(SHARED.rglob("*.ll")) if path.stat().st_size < 30_000][::6]
    assert len(paths) > 50
    for path in paths:
        printed = module_text(read(path.read_text()))
        assert module_text(read(printed)) == printed, path
