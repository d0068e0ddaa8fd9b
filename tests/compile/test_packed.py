"""Shuffles and packed arithmetic."""

import itertools

import pytest
from compile_support import assert_right, function, mnemonics


def shuffles(element, step):
    vector = f"<4 x {element}>"
    for mask in itertools.islice(itertools.product("01234567u", repeat=4), 0, None, step):
        indices = ", ".join("i32 poison" if index == "u" else f"i32 {index}" for index in mask)
        body = f"%r = shufflevector {vector} %a, {vector} %b, <4 x i32> <{indices}>"
        yield function(vector, f"{vector} %a, {vector} %b", body, "f" + "".join(mask))


@pytest.mark.parametrize(
    ("element", "cpu"),
    [
        ("half", "gfx700"),
        ("half", "gfx803"),
        ("half", "gfx900"),
        ("bfloat", "gfx942"),
        ("i16", "gfx1100"),
        ("i8", "gfx900"),
    ],
)
def test_shuffles(element, cpu):
    assert_right("".join(shuffles(element, 157)), cpu, runs=1)


@pytest.mark.parametrize("cpu", ["gfx803", "gfx900", "gfx1100"])
@pytest.mark.parametrize("mask", [*itertools.product(range(4), repeat=2)], ids=str)
def test_each_pair_of_halves(mask, cpu):
    body = f"%r = shufflevector <2 x half> %a, <2 x half> %b, <2 x i32> <i32 {mask[0]}, i32 {mask[1]}>"
    text = function("<2 x half>", "<2 x half> %a, <2 x half> %b", body)
    assert_right(text, cpu, runs=1)
    assert len(mnemonics(text, cpu)) <= (1 if cpu == "gfx1100" or mask[0] == 0 else 2)


def test_a_swizzle_and_a_sign_fold_into_their_user():
    body = (
        "%high = extractelement <2 x half> %a, i32 1; %minus = fneg half %high; "
        "%swapped = shufflevector <2 x half> %a, <2 x half> poison, <2 x i32> zeroinitializer; "
        "%turned = insertelement <2 x half> %swapped, half %minus, i32 0; %r = fmul <2 x half> %turned, %b"
    )
    text = function("<2 x half>", "<2 x half> %a, <2 x half> %b", body)
    assert mnemonics(text, "gfx900") == ["v_pk_mul_f16"]
    assert_right(text, "gfx900")


def lane_by_lane(element, first, second):
    vector = f"<2 x {element}>"
    lines = [f"%a = load {vector}, ptr addrspace(1) %p", f"%b = load {vector}, ptr addrspace(1) %q"]
    for i in range(2):
        lines += [f"%a{i} = extractelement {vector} %a, i32 {i}", f"%b{i} = extractelement {vector} %b, i32 {1 - i}"]
        lines += [f"%s{i} = {first} {element} %a{i}, %b{i}", f"%t{i} = {second} {element} %s{i}, %a0"]
    lines += [
        f"%u = insertelement {vector} poison, {element} %t0, i32 0",
        f"%v = insertelement {vector} %u, {element} %t1, i32 1",
    ]
    lines += [f"store {vector} %v, ptr addrspace(1) %p", "ret void"]
    return "define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {\n" + "\n".join(lines) + "\n}"


@pytest.mark.parametrize(
    ("element", "first", "second", "packed"),
    [
        ("half", "fsub", "fmul", ["v_pk_add_f16", "v_pk_mul_f16"]),
        ("half", "fmul contract", "fadd contract", ["v_pk_fma_f16"]),
        ("float", "fadd", "fmul", ["v_pk_add_f32", "v_pk_mul_f32"]),
        ("float", "fmul contract", "fadd contract", ["v_pk_fma_f32"]),
    ],
)
def test_the_same_work_on_two_elements_is_packed(element, first, second, packed):
    text = lane_by_lane(element, first, second)
    assert [name for name in mnemonics(text, "gfx942") if name.startswith("v_")] == packed
    assert_right(text, "gfx942")


@pytest.mark.parametrize("cpu", ["gfx906", "gfx1100"])
@pytest.mark.parametrize("extensions", [("sext", "sext"), ("zext", "zext"), ("sext", "zext")], ids=str)
def test_four_products_of_bytes(extensions, cpu):
    lines = ["%a = bitcast i32 %x to <4 x i8>", "%b = bitcast i32 %y to <4 x i8>"]
    for i in range(4):
        for name, extension in zip("ab", extensions, strict=True):
            lines += [f"%{name}{i} = extractelement <4 x i8> %{name}, i32 {i}"]
            lines += [f"%wide.{name}{i} = {extension} i8 %{name}{i} to i32"]
        lines += [
            f"%p{i} = mul i32 %wide.a{i}, %wide.b{i}",
            f"%{'r' if i == 3 else f's{i + 1}'} = add i32 %s{i}, %p{i}",
        ]
    text = function("i32", "i32 %x, i32 %y, i32 %s0", "; ".join(lines))
    if cpu == "gfx1100" or extensions[0] == extensions[1]:
        assert [name[:6] for name in mnemonics(text, cpu)] == ["v_dot4"]
    assert_right(text, cpu)


@pytest.mark.parametrize("vector", ["<16 x i4>", "<64 x i1>", "<5 x i3>"])
def test_narrow_elements_stay_packed_through_a_select_and_logic(vector):
    text = f"""
define void @f(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %k) {{
  %a = load {vector}, ptr addrspace(1) %p
  %b = load {vector}, ptr addrspace(1) %q
  %wanted = icmp sgt i32 %k, 0
  %chosen = select i1 %wanted, {vector} %a, {vector} zeroinitializer
  %mixed = xor {vector} %chosen, %b
  store {vector} %mixed, ptr addrspace(1) %p
  ret void
}}"""
    assert len(mnemonics(text, "gfx900")) <= 9
    assert_right(text, "gfx900")


def test_work_is_packed_on_both_sides_of_estimates():
    lines = ["%a = load <2 x float>, ptr addrspace(1) %p"]
    for i in range(2):
        lines += [f"%a{i} = extractelement <2 x float> %a, i32 {i}", f"%s{i} = fmul float %a{i}, %a{i}"]
        lines += [f"%e{i} = call float @llvm.amdgcn.sqrt.f32(float %s{i})", f"%t{i} = fadd float %e{i}, %a{i}"]
    lines += ["%u = insertelement <2 x float> poison, float %t0, i32 0"]
    lines += ["%v = insertelement <2 x float> %u, float %t1, i32 1", "store <2 x float> %v, ptr addrspace(1) %p"]
    text = "define void @f(ptr addrspace(1) %p) {\n" + "\n".join(lines) + "\nret void\n}"
    assert mnemonics(text, "gfx942")[1:-1] == ["v_pk_mul_f32", "v_sqrt_f32", "v_sqrt_f32", "v_pk_add_f32"]
    assert_right(text, "gfx942")
