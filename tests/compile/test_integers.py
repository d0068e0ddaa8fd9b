"""Integer operations of many widths, on the vector unit and on the scalar unit."""

import pytest
from compile_support import GENERATIONS, assert_right

OPERATIONS = "add sub mul and or xor shl lshr ashr udiv sdiv urem srem".split()
INTRINSICS = "smin umax uadd.sat ssub.sat".split()
TYPES = ["i1", "i8", "i16", "i24", "i32", "i48", "i64", "<2 x i16>", "<3 x i16>", "<4 x i8>", "<2 x i64>"]


def expressions(type):
    for operation in OPERATIONS:
        yield f"%r = {operation} {type} %x, %y"
    for name in INTRINSICS:
        yield f"%r = call {type} @llvm.{name}({type} %x, {type} %y)"
    yield f"%r = call {type} @llvm.fshl({type} %x, {type} %y, {type} %y)"
    yield f"%r = call {type} @llvm.ctlz({type} %x, i1 false)"
    yield f"%r = call {type} @llvm.ctpop({type} %x)"
    condition = type.rpartition(" ")[0] + " i1>" if type.startswith("<") else "i1"
    yield f"%c = icmp slt {type} %x, %y\n%r = select {condition} %c, {type} %x, {type} zeroinitializer"


@pytest.mark.parametrize("turn", range(len(TYPES)), ids=TYPES)
def test_divergent_operands(turn):
    type = TYPES[turn]
    functions = [
        f"define {type} @f{index}({type} %x, {type} %y) {{\n{line}\nret {type} %r\n}}\n"
        for index, line in enumerate(expressions(type))
    ]
    assert_right("".join(functions), GENERATIONS[turn % len(GENERATIONS)], runs=1)


@pytest.mark.parametrize("turn", range(1, len(TYPES)), ids=TYPES[1:])
def test_uniform_operands(turn):
    type = TYPES[turn]
    kernels = [
        f"define amdgpu_kernel void @k{index}(ptr addrspace(1) %out, {type} %x, {type} %y) {{\n"
        f"{line}\nstore {type} %r, ptr addrspace(1) %out\nret void\n}}\n"
        for index, line in enumerate(expressions(type))
        if "sh" not in line.split()[2]  # a random count is nearly always poison
    ]
    assert_right("".join(kernels), GENERATIONS[(turn + 3) % len(GENERATIONS)], runs=3)
