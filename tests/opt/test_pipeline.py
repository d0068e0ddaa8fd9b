"""The contract of `prepare_module`, and the passes that every input may need."""

import pytest
from opt_support import instructions, prepared
from support import SHARED, needs_shared

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.types import GLOBAL, LOCAL, PRIVATE, VECTOR


def defined(module):
    return [function.name for function in module.functions if function.body]


def calling(definition, call="call i32 @callee(i32 %x)"):
    return f"""
    define {definition} {{
      %y = mul i32 %x, %x
      ret i32 %y
    }}
    define i32 @caller(i32 %x) {{
      %y = {call}
      ret i32 %y
    }}"""


@pytest.mark.parametrize(
    "definition, opt_level, calls, left",
    [
        ("internal i32 @callee(i32 %x)", 2, 0, ["caller"]),
        ("i32 @callee(i32 %x)", 2, 0, ["callee", "caller"]),
        ("internal i32 @callee(i32 %x) noinline", 2, 1, ["callee", "caller"]),
        ("weak i32 @callee(i32 %x)", 2, 1, ["callee", "caller"]),
        ("internal i32 @callee(i32 %x)", 0, 1, ["callee", "caller"]),
        ("internal i32 @callee(i32 %x) alwaysinline", 0, 0, ["caller"]),
    ],
)
def test_inlining(definition, opt_level, calls, left):
    module = prepared(calling(definition), opt_level=opt_level)
    assert (len(instructions(module, ir.CALL)), defined(module)) == (calls, left)


def test_recursion_stays_a_call():
    module = prepared("""
    define internal void @ping() alwaysinline {
      call void @pong()
      ret void
    }
    define internal void @pong() alwaysinline {
      call void @ping()
      ret void
    }
    define amdgpu_kernel void @k() {
      call void @ping()
      ret void
    }""")
    assert {call.args[-1].name for call in instructions(module, ir.CALL)} <= set(defined(module)) - {"k"}
    assert instructions(module, ir.CALL)


def test_functions_named_by_data_or_expressions_stay():
    bodies = "".join(f"define internal void @{name}() {{\n ret void\n}}\n" for name in ("in_table", "in_cast", "dead"))
    user = "define i64 @f() {\n ret i64 ptrtoint (ptr @in_cast to i64)\n}"
    module = prepared("@table = addrspace(1) global [1 x ptr] [ptr @in_table]\n" + bodies + user)
    assert defined(module) == ["in_table", "in_cast", "f"]


def test_a_long_chain_of_calls_needs_no_recursion():
    links = [f"define internal void @f{n}() {{\n call void @f{n + 1}()\n ret void\n}}\n" for n in range(1500)]
    ends = "define internal void @f1500() {\n ret void\n}\ndefine void @top() {\n call void @f0()\n ret void\n}"
    assert defined(prepared("".join(links) + ends)) == ["top"]


def indexed_array(count):
    return f"""define float @f(i32 %i, i32 %j, float %x) {{
      %array = alloca [{count} x float]
      %written = getelementptr float, ptr %array, i32 %i
      store float %x, ptr %written
      %read = getelementptr float, ptr %array, i32 %j
      %y = load float, ptr %read
      ret float %y
    }}"""


def test_a_small_indexed_array_becomes_a_vector():
    module = prepared(indexed_array(8))
    assert not instructions(module, ir.ALLOCA)
    assert [(value.type.kind, value.type.count) for value in instructions(module, ir.INSERTELEMENT)] == [(VECTOR, 8)]


def test_a_large_indexed_array_stays_in_private_memory():
    (load,) = instructions(prepared(indexed_array(500)), ir.LOAD)
    assert load.args[0].type.space == PRIVATE


def test_address_spaces_are_inferred_only_where_all_sources_agree():
    module = prepared("""
    @tile = addrspace(3) global [4 x i32] poison
    define amdgpu_kernel void @k(ptr %a, ptr %b, i1 %c) {
      %either = select i1 %c, ptr %a, ptr %b
      store volatile i32 1, ptr %either
      store volatile i32 2, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
      %mixed = select i1 %c, ptr %a, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
      store volatile i32 3, ptr %mixed
      ret void
    }""")
    assert [store.args[1].type.space for store in instructions(module, ir.STORE)] == [GLOBAL, LOCAL, 0]


@pytest.mark.parametrize("operation, blocks", [("add", 1), ("udiv", 3)])
def test_only_cheap_harmless_arms_become_selects(operation, blocks):
    module = prepared(f"""define i32 @f(i32 %x, i32 %y, i1 %c) {{
    entry:
      br i1 %c, label %arm, label %join
    arm:
      %z = {operation} i32 %x, %y
      br label %join
    join:
      %result = phi i32 [%x, %entry], [%z, %arm]
      ret i32 %result
    }}""")
    assert len(module.functions[0].body) == blocks


def test_an_endless_loop_gets_a_way_to_the_return():
    module = prepared("""define void @f(i1 %c, ptr %p) {
      br i1 %c, label %done, label %forever
    forever:
      store volatile i32 0, ptr %p
      br label %forever
    done:
      ret void
    }""")
    assert module.functions[0].body[-1].terminator.op == ir.RET
    assert len(instructions(module, ir.STORE)) == 1


FINE = ", !amdgpu.no.fine.grained.memory !0"
ANY_DENORMALS = ", !amdgpu.ignore.denormal.mode !0"


def atomic(operation, space, type, suffix):
    return f"""define {type} @f(ptr addrspace({space}) %p, {type} %x) {{
      %old = atomicrmw {operation} ptr addrspace({space}) %p, {type} %x {suffix}
      ret {type} %old
    }}
    !0 = !{{}}"""


@pytest.mark.parametrize(
    "cpu, operation, space, type, suffix, remaining",
    [
        ("gfx900", "add", 1, "i32", "monotonic", [ir.ATOMICRMW]),
        ("gfx900", "add", 1, "i16", "monotonic", [ir.CMPXCHG]),
        ("gfx900", "or", 3, "i8", "monotonic", [ir.ATOMICRMW]),
        ("gfx900", "nand", 3, "i32", "monotonic", [ir.CMPXCHG]),
        ("gfx900", "umax", 1, "i32", "monotonic", [ir.CMPXCHG]),
        ("gfx900", "umax", 1, "i32", "monotonic" + FINE, [ir.ATOMICRMW]),
        ("gfx900", "umax", 5, "i32", "monotonic", []),
        ("gfx700", "fadd", 3, "float", "monotonic", [ir.CMPXCHG]),
        ("gfx803", "fadd", 3, "float", "monotonic", [ir.ATOMICRMW]),
        ("gfx908", "fadd", 1, "float", "monotonic" + FINE + ANY_DENORMALS, [ir.CMPXCHG]),
        ("gfx90a", "fadd", 1, "float", "monotonic" + FINE + ANY_DENORMALS, [ir.ATOMICRMW]),
        ("gfx90a", "fadd", 1, "float", "monotonic" + FINE, [ir.CMPXCHG]),
        ("gfx942", "fadd", 1, "float", 'syncscope("agent") monotonic', [ir.ATOMICRMW]),
        ("gfx942", "fadd", 1, "float", "monotonic", [ir.CMPXCHG]),
        ("gfx942", "fmaximum", 1, "<2 x half>", "monotonic" + FINE, [ir.CMPXCHG]),
    ],
)
def test_atomics(cpu, operation, space, type, suffix, remaining):
    module = prepared(atomic(operation, space, type, suffix), cpu)
    assert [value.op for value in instructions(module) if value.op in (ir.ATOMICRMW, ir.CMPXCHG)] == remaining


def test_a_wide_flat_atomic_checks_for_private_memory():
    module = prepared(atomic("add", 0, "i64", "monotonic"))
    assert [call.intrinsic for call in instructions(module, ir.CALL)] == ["amdgcn.is.private"]
    assert [store.args[1].type.space for store in instructions(module, ir.STORE)] == [PRIVATE]


@pytest.mark.parametrize("type, suffix", [("i128", "monotonic"), ("i32", "monotonic, align 2")])
def test_an_impossible_atomic_is_refused_with_its_line(type, suffix):
    with pytest.raises(Error, match="no instruction is atomic") as caught:
        prepared(atomic("add", 1, type, suffix))
    assert caught.value.line == 2


@needs_shared
@pytest.mark.parametrize("folder", ["opencl", "reported", "tinygrad/gfx1100", "triton/gfx942"])
def test_real_kernels_meet_the_contract(folder):
    for path in sorted((SHARED / "kernels" / folder).glob("*.ll")):
        assert defined(prepared(path.read_text())), path
