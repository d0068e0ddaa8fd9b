"""The `llvm` model's rules, each on a case whose price can be worked out by hand."""

import pytest

import gfxc

ARGUMENTS = """i32 %i, i64 %l, float %f, <4 x half> %h, <8 x i8> %b, <3 x i8> %b3, <4 x i1> %m,
    ptr %flat, ptr addrspace(1) %global, ptr addrspace(3) %lds, ptr addrspace(4) %constant, ptr addrspace(5) %stack"""
FLUSH = "denormal_fpenv(preservesign)"


def first_cost(body, cpu="gfx900", kind="throughput", attributes="", **options):
    text = f"define void @f({ARGUMENTS}) {attributes} {{\n{body}\nret void\n}}\ndeclare float @sinf(float)"
    return gfxc.cost(text, mcpu=cpu, kind=kind, **options)["f"].blocks[0].instructions[0].costs["llvm"]


def shuffle(type, operand, *picks):
    mask = ", ".join(f"i32 {pick}" for pick in picks)
    return f"shufflevector {type} {operand}, {type} {operand}, <{len(picks)} x i32> <{mask}>"


@pytest.mark.parametrize(
    ("body", "cpu", "expected"),
    [
        # Legalisation
        ("add i128 poison, poison", "gfx900", 2 * 2),
        ("add <3 x i16> poison, poison", "gfx900", 2),  # widened to four, two to an instruction
        ("add <3 x i16> poison, poison", "hawaii", 4),
        ("add <2 x i24> poison, poison", "gfx900", 2),
        ("add <9 x i32> poison, poison", "gfx900", (1 + 2) * 9),  # a part more for each 256 bits
        ("call <17 x float> @llvm.exp10(<17 x float> poison)", "hawaii", (1 + 3) * 32 * 17),
        ("call <17 x float> @llvm.exp10(<17 x float> poison)", "gfx803", (1 + 3) * 32 * 21),
        # Rates
        ("fadd double poison, poison", "gfx900", 4),
        ("fadd double poison, poison", "gfx906", 2),
        ("fadd double poison, poison", "gfx942", 1),
        ("fadd <4 x float> poison, poison", "gfx942", 2),
        ("mul i64 %l, %l", "gfx900", 4 * 4 + 4),
        ("fdiv double poison, poison", "tahiti", 7 * 2 + 4 + 3 * 2 + 3),
        ("fdiv afn float %f, %f", "gfx900", 5),
        ("fdiv half 1.0, poison", "gfx900", 4),
        ("urem i32 %i, %i", "gfx900", 1 + 4 + 1),
        ("%p = fmul contract float %f, %f\nfadd contract float %p, %f", "gfx900", 0),
        ("%p = fmul contract float %f, %f\nfadd contract float %p, %p", "gfx900", 1),
        # Scalarisation: the first half of a register is free to reach, and the others cost 1.
        ("call <4 x half> @llvm.floor(<4 x half> %h)", "gfx900", 4 + 3 + 3),
        ("call <4 x half> @llvm.floor(<4 x half> poison)", "gfx900", 4 + 3),
        ("fcmp olt <4 x half> %h, %h", "gfx900", 4 + 3),
        ("select <4 x i1> %m, <4 x i1> %m, <4 x i1> zeroinitializer", "gfx900", 4),
        ("extractelement <8 x i8> %b, i32 1", "gfx900", 0),
        ("extractelement <3 x i8> %b3, i32 1", "gfx900", 1),
        ("extractelement <4 x half> %h, i32 %i", "gfx900", 2),
        # Actions and expansions
        ("call float @llvm.tan(float %f)", "gfx900", 10),
        ("call float @llvm.maximum(float %f, float %f)", "gfx1100", 10),
        ("call float @llvm.maximum(float %f, float %f)", "gfx1201", 1),
        ("call i64 @llvm.smax(i64 %l, i64 %l)", "gfx900", 2),
        ("call {i32, i1} @llvm.sadd.with.overflow(i32 %i, i32 %i)", "gfx900", 4),
        ("call i32 @llvm.fshl(i32 %i, i32 %i, i32 7)", "gfx900", 3),
        ("call i32 @llvm.fshl(i32 %i, i32 0, i32 %i)", "gfx900", 3 + 2 + 2),
        ("call float @llvm.powi(float %f, i32 -5)", "gfx900", 3 + 14),
        ("call float @llvm.vector.reduce.fadd(float %f, <8 x float> poison)", "gfx900", 8),
        ("call reassoc float @llvm.vector.reduce.fadd(float %f, <8 x float> poison)", "gfx900", 3 * 8),
        ("call i32 @llvm.amdgcn.workitem.id.x()", "gfx900", 0),
        ("call float @sinf(float %f)", "gfx900", 1),
        ("call void %flat(i32 1, i32 2)", "gfx900", 3),
        # Casts
        ("zext i32 %i to i64", "gfx900", 0),
        ("sext i32 %i to i64", "gfx900", 1),
        ("fptrunc float %f to bfloat", "gfx942", 4),
        ("fptrunc float %f to bfloat", "gfx950", 1),
        ("addrspacecast ptr addrspace(1) %global to ptr", "gfx900", 0),
        ("addrspacecast ptr addrspace(3) %lds to ptr", "gfx900", 1),
        # Shuffles
        (shuffle("<4 x half>", "%h", 2, 3), "gfx900", 0),
        (shuffle("<4 x half>", "%h", 1, 2), "gfx900", 1),
        (shuffle("<4 x half>", "%h", 3, 2, 1, 0), "gfx900", 2),
        (shuffle("<4 x half>", "%h", 3, 2, 1, 0), "hawaii", 8),
        (shuffle("<8 x i8>", "%b", 0, 4, 8, 12, 4, 5, 6, 7), "gfx900", 3),
        # Memory
        ("load <8 x i8>, ptr addrspace(1) %global", "gfx900", 1),
        ("load <8 x i8>, ptr addrspace(5) %stack", "gfx900", 2),
        ("load <3 x i16>, ptr %flat", "gfx900", 1 + 2),
        ("call <4 x i32> @llvm.masked.load(ptr %flat, <4 x i1> %m, <4 x i32> poison)", "gfx900", 4 + 4 + 4 * 8),
        ("getelementptr i8, ptr addrspace(1) %global, i32 4095", "gfx900", 0),
        ("getelementptr i8, ptr addrspace(1) %global, i32 4095", "gfx1030", 1),
        ("getelementptr i8, ptr addrspace(1) %global, i32 4", "gfx803", 1),
        ("getelementptr i8, ptr %flat, i32 -4", "gfx900", 1),
        ("getelementptr i8, ptr addrspace(3) %lds, i32 %i", "gfx900", 0),
        ("getelementptr i32, ptr addrspace(3) %lds, i32 %i", "gfx900", 1),
        ("getelementptr i32, ptr addrspace(4) %constant, i32 256", "tahiti", 1),
    ],
)
def test_throughput(body, cpu, expected):
    assert first_cost(body, cpu) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("mul i32 %i, %i", [4, 2, 4, 4]),
        ("udiv i32 %i, %i", [1, 4, 4, 4]),
        ("load i128, ptr %flat", [2, 2, 4, 2]),
        ("%v = load i128, ptr %flat\ntrunc i128 %v to i32", [2, 1, 4, 2]),
        ("call double @llvm.log(double poison)", [10, 1, 10, 10]),
        ("switch i32 %i, label %x [i32 0, label %x]\nx:", [16, 12, 16, 12]),
    ],
)
def test_each_kind(body, expected):
    kinds = ("throughput", "code-size", "latency", "size-latency")
    assert [first_cost(body, kind=kind) for kind in kinds] == expected


def test_flushing_denormals_changes_division_and_fusion():
    assert first_cost("fdiv float %f, %f") == 14
    assert first_cost("fdiv float %f, %f", attributes=FLUSH) == 16
    assert first_cost("fdiv float %f, %f", attributes="denormal_fpenv(preservesign, float: ieee)") == 14
    multiply_add = "%p = fmul float %f, %f\nfadd float %p, %f"
    assert first_cost(multiply_add, "gfx900", attributes=FLUSH) == 0
    assert first_cost(multiply_add, "gfx1030", attributes=FLUSH) == 1  # it has no v_mad_f32


def test_features_change_rates():
    assert first_cost("fadd double poison, poison", mattr="+half-rate-64-ops") == 2
