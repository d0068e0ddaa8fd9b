"""The buffer intrinsics that LLVM had before the raw and struct ones."""

import pytest

import gfxc

R, X, Y = "<4 x i32> inreg %r", "i32 %x", "i32 %y"
# The result's type, an old call, and the one that it stands for.
PAIRS = [
    ("float", f"buffer.load({R}, i32 0, {X}, i1 1, i1 0)", f"raw.buffer.load({R}, {X}, i32 0, i32 1)"),
    (
        "float",
        f"buffer.load.format({R}, {Y}, {X}, i1 0, i1 1)",
        f"struct.buffer.load.format({R}, {Y}, {X}, i32 0, i32 2)",
    ),
    ("void", f"buffer.store({Y}, {R}, i32 0, {X}, i1 1, i1 1)", f"raw.buffer.store({Y}, {R}, {X}, i32 0, i32 3)"),
    ("i32", f"buffer.atomic.add({Y}, {R}, i32 0, {X}, i1 1)", f"raw.buffer.atomic.add({Y}, {R}, {X}, i32 0, i32 2)"),
    (
        "i32",
        f"buffer.atomic.cmpswap({Y}, {X}, {R}, i32 5, {X}, i1 0)",
        f"struct.buffer.atomic.cmpswap({Y}, {X}, {R}, i32 5, {X}, i32 0, i32 0)",
    ),
    (
        "float",
        f"tbuffer.load({R}, {Y}, i32 4, i32 8, i32 12, i32 4, i32 7, i1 1, i1 0)",
        f"struct.tbuffer.load({R}, {Y}, i32 16, i32 8, i32 116, i32 1)",
    ),
]


def assembly(type, call):
    """It is made twice, since only a name's first call is looked up."""
    line = f"call {type} @llvm.amdgcn.{call.replace(' inreg', '')}"
    body = f"{line}\n{line}\nret void" if type == "void" else f"%a = {line}\n%b = {line}\nret {type} %b"
    return gfxc.compile(f"define {type} @f({R}, {X}, {Y}) {{\n{body}\n}}", mcpu="gfx900").asm


@pytest.mark.parametrize(("type", "old", "new"), PAIRS)
def test_an_old_access_is_the_new_one(type, old, new):
    assert assembly(type, old) == assembly(type, new)


def test_wrong_arguments_are_refused():
    with pytest.raises(gfxc.Error, match="takes 5 arguments"):
        assembly("float", f"buffer.load({R}, {X})")
