"""Inline assembly is run, so the right registers must reach it and nothing else may be harmed."""

import pytest
from compile_support import GENERATIONS, instructions, mnemonics
from language_support import LANES, computed, kernel

import gfxc


def clobbers(file, first, end):
    return ",".join(f"~{{{file}{number}}}" for number in range(first, end))


def spoiling(file, first, end):
    """A statement that really overwrites what it says it does."""
    move = {"s": "s_mov_b32", "v": "v_mov_b32", "a": "v_accvgpr_write_b32"}[file]
    text = "\\0A".join(f"{move} {file}{number}, -7" for number in range(first, end))
    return f'call void asm sideeffect "{text}", "{clobbers(file, first, end)}"()'


CASES = {
    "plain": ('%r = call i32 asm "v_xor_b32 $0, $1, $2", "=v,s,v"(i32 85, i32 %x)', LANES ^ 85),
    "tied input stays live": (
        '%y = call i32 asm "v_xor_b32 $0, 3, $0", "=v,0"(i32 %x)\n%r = mul i32 %x, %y',
        LANES * (LANES ^ 3),
    ),
    "early clobber": (
        '%y = mul i32 %x, 3\n%r = call i32 asm "v_mov_b32 $0, 9\nv_xor_b32 $0, $0, $1", "=&v,v"(i32 %y)',
        LANES * 3 ^ 9,
    ),
    "several outputs, two tied": (
        """%p = call {i32, i32, i32} asm "s_mov_b32 $1, 5\nv_xor_b32 $0, $0, $2\nv_or_b32 $2, 64, $2",
          "=v,=s,=v,2,0"(i32 %x, i32 7)
        %a = extractvalue {i32, i32, i32} %p, 0
        %b = extractvalue {i32, i32, i32} %p, 1
        %c = extractvalue {i32, i32, i32} %p, 2
        %t = mul i32 %a, %b
        %r = add i32 %t, %c""",
        (LANES ^ 7) * 5 + (LANES | 64),
    ),
    "scalar tuple": (
        """%w = call i64 asm "s_lshl_b64 $0, $1, $2", "=s,s,I"(i64 u0x100000003, i32 4)
        %h = lshr i64 %w, 30
        %r = trunc i64 %h to i32""",
        LANES * 0 + 64,
    ),
    "named registers": (
        """%v = insertelement <2 x i32> <i32 6, i32 0>, i32 %x, i32 1
        %r = call i32 asm "v_xor_b32 v9, v4, v5\nv_or_b32 v9, s21, v9",
          "={v9},{v[4:5]},{s21}"(<2 x i32> %v, i32 128)""",
        LANES ^ 6 | 128,
    ),
    "m0 and the stack pointer": (
        """%s = call i32 asm "s_add_i32 s32, m0, s0", "={s32},{m0},{s0}"(i32 40, i32 2)
        %r = add i32 %s, %x""",
        LANES + 42,
    ),
    "scc": (
        """%c = call i1 asm "s_cmp_lt_u32 $1, 5", "={scc},s"(i32 3)
        %r = select i1 %c, i32 %x, i32 0""",
        LANES,
    ),
    "immediates": (
        '%r = call i32 asm "v_mov_b32 $0, ${1:n}+$2+$3 ; $$ $9", "=v,i,vn,J"(i32 -100, i16 20, i32 3)',
        LANES * 0 + 123,
    ),
    "a loop, twice": (
        """%a = call i32 asm sideeffect "s_mov_b32 $0, 1\nagain:\ns_lshl_b32 $0, $0, 1\ns_cmp_lt_u32 $0, $1
          s_cbranch_scc1 again", "=&s,s"(i32 100)
        %r = call i32 asm sideeffect "s_branch .L${:uid}\ns_mov_b32 $0, 0\n.L${:uid}:", "=s,0"(i32 %a)""",
        LANES * 0 + 128,
    ),
    "values outlive every SGPR": (
        "%slot = alloca i32, addrspace(5)\nstore volatile i32 %x, ptr addrspace(5) %slot\n"
        + spoiling("s", 0, 102)
        + "\n%r = load volatile i32, ptr addrspace(5) %slot",
        LANES,
    ),
    "values outlive every VGPR": (
        f"{spoiling('s', 4, 102)}\n{spoiling('v', 0, 256)}\n%r = add i32 %x, 1",
        LANES + 1,
    ),
    "LDS after m0 changes": (
        """%cell = getelementptr i32, ptr addrspace(3) @lds, i32 %x
        store volatile i32 %x, ptr addrspace(3) %cell
        call void asm sideeffect "s_mov_b32 m0, 0", "~{m0}"()
        %r = load volatile i32, ptr addrspace(3) %cell""",
        LANES,
    ),
    "a load in the text is waited for": (
        """%cell = getelementptr i32, ptr addrspace(3) @lds, i32 %x
        store i32 %x, ptr addrspace(3) %cell
        %y = call i32 asm sideeffect "ds_read_b32 $0, $1", "=v,v,~{memory}"(ptr addrspace(3) %cell)
        %r = add i32 %y, 2""",
        LANES + 2,
    ),
}
LDS = "@lds = addrspace(3) global [64 x i32] poison\n"


@pytest.mark.parametrize("cpu", ["gfx700", "gfx803", "gfx90a", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("name", CASES)
def test_statements_run(name, cpu):
    body, expected = CASES[name]
    assert computed(LDS + kernel(body), cpu) == expected.tolist()


def test_a_kernel_that_makes_its_own_scratch_descriptor_keeps_it():
    body, expected = CASES["values outlive every SGPR"]
    assert computed(kernel(body), "gfx600", mtriple="amdgcn--") == expected.tolist()


@pytest.mark.parametrize("cpu", ["gfx908", "gfx942"])
def test_accumulator_registers(cpu):
    body = """%a = call i32 asm "v_accvgpr_write_b32 $0, $1", "=a,v"(i32 %x)
    %r = call i32 asm "v_accvgpr_read_b32 $0, a7\nv_accvgpr_read_b32 v20, $2\nv_xor_b32 $0, $0, v20",
      "=&v,{a7},a,~{v20}"(i32 %a, i32 1000)"""
    assert computed(kernel(body), cpu) == (LANES ^ 1000).tolist()
    assert gfxc.compile(kernel(body), mcpu=cpu).kernels["k"].agprs == 8


@pytest.mark.parametrize("cpu", GENERATIONS)
@pytest.mark.parametrize("spoiler", [spoiling("s", 0, 102), spoiling("s", 34, 60) + spoiling("v", 0, 256)], ids="sv")
def test_a_function_restores_what_its_caller_counts_on(cpu, spoiler):
    callee = f'define void @spoil() noinline "amdgpu-flat-work-group-size"="1,64" {{\n{spoiler}\nret void\n}}\n'
    body = """%c = icmp ult i32 %x, 40
    br i1 %c, label %some, label %all
    some: call void @spoil()
    br label %all
    all: %r = mul i32 %x, 3"""
    assert computed(callee + kernel(body), cpu) == (LANES * 3).tolist()


def test_accumulators_that_a_callee_must_keep_are_saved():
    code = instructions(f"define void @f() {{\n{spoiling('a', 31, 33)}\nret void\n}}", "gfx942")
    saves = [line for line in code if "scratch" in line]
    assert saves == ["scratch_store_dword off, a32, s32", "scratch_load_dword a32, off, s32"]


def test_operands_cost_no_copies():
    text = """define <2 x float> @f(<2 x float> %a, <2 x float> %b) {
    %r = call <2 x float> asm "v_pk_mul_f32 $0, $0, $2", "=v,0,v"(<2 x float> %a, <2 x float> %b)
    ret <2 x float> %r }"""
    assert instructions(text, "gfx942") == ["v_pk_mul_f32 v[0:1], v[0:1], v[2:3]"]


def test_hazards_hold_across_statements():
    text = """define i32 @f(i32 %a) {
    %s = call i32 asm "v_readfirstlane_b32 $0, $1", "=s,v"(i32 %a)
    %r = call i32 asm "v_readlane_b32 $0, $1, $2", "=s,v,s"(i32 %a, i32 %s)
    ret i32 %r }"""
    assert "s_nop 3" in gfxc.compile(text, mcpu="gfx900").asm


def test_words_are_decoded_and_alignment_is_passed_over():
    text = 'define void @f() {\ncall void asm sideeffect ".p2align 4\n.long 0x7e0002ff\n.long 1000", ""()\nret void\n}'
    assert instructions(text, "gfx900") == ["v_mov_b32_e32 v0, 0x3e8"]


def test_only_pure_statements_are_dropped():
    text = 'define void @f() {\n%r = call i32 asm %s "v_mov_b32 $0, 1", "=v"() memory(none)\nret void\n}'
    assert mnemonics(text.replace("%s", ""), "gfx900") == []
    assert mnemonics(text.replace("%s", "sideeffect"), "gfx900") == ["v_mov_b32"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('"v_frob $0", "v"(i32 %x)', "unknown instruction 'v_frob'"),
        ('"s_nop 0\\0As_nop $1", "v"(i32 %x)', r"\$1 stands for no operand"),
        ('"s_nop 0\\0As_mov_b32 s0, $0", "v"(i32 %x)', "line 2 of the inline assembly"),
        ('"", "I"(i32 65)', "cannot meet the constraint 'I'"),
        ('"", "i"(i32 %x)', "cannot meet the constraint 'i'"),
        ('"", "a"(i32 %x)', "cannot meet the constraint 'a'"),
        ('"", "{v[0:2]}"(i64 1)', "does not name 2 registers"),
        ('"", "{v255}"(i64 1)', "does not name 2 registers"),
        ('"", "{v1},{v1}"(i32 %x, i32 1)', "name one register"),
        ('"", "*m"(ptr elementtype(i32) null)', "cannot meet"),
        ('"", "3"(i32 %x)', "cannot meet"),
    ],
)
def test_refusals_name_the_line(statement, message):
    with pytest.raises(gfxc.Error, match=message) as refusal:
        gfxc.compile(f"define void @f(i32 %x) {{\ncall void asm {statement}\nret void\n}}", mcpu="gfx900")
    assert refusal.value.line == 2


def test_module_assembly_can_define_what_the_code_uses():
    lines = [".p2align 2", "triple: s_waitcnt 0", "v_mul_u32_u24 v0, 3, v0", "s_setpc_b64 s[30:31]"]
    text = "".join(f'module asm "{line}"\n' for line in lines) + "declare hidden i32 @triple(i32)\n"
    assert computed(text + kernel("%r = call i32 @triple(i32 %x)"), "gfx1030") == (LANES * 3).tolist()
    with pytest.raises(gfxc.Error, match="module's assembly, at 'v_frob'"):
        _ = gfxc.compile('module asm "v_frob"', mcpu="gfx1030").obj


@pytest.mark.parametrize(("cpu", "file", "count"), [("gfx803", "s", 102), ("gfx1100", "s", 102), ("gfx900", "v", 80)])
def test_every_register_can_be_named_while_values_live(cpu, file, count):
    lines = [f'%a{n} = call i32 asm sideeffect "{file}_mov_b32 $0, {n}", "={{{file}{n}}}"()' for n in range(count)]
    total = "%x"
    for n in range(count):
        use = f'asm sideeffect "v_xor_b32 $0, $1, $2", "=v,{{{file}{n}}},v"'
        lines.append(f"%t{n} = call i32 {use}(i32 %a{n}, i32 {total})")
        lines.append(f"%u{n} = mul i32 %t{n}, 3")
        total = f"%u{n}"
    expected = LANES
    for n in range(count):
        expected = (expected ^ n) * 3
    assert computed(kernel("\n".join([*lines, f"%r = add i32 {total}, %x"])), cpu) == (expected + LANES).tolist()
