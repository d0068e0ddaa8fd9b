"""Modules that are large in one way each, as functions of that size."""

POINTER = "ptr addrspace(1)"


def kernel(body, rest=""):
    """%p is the same in all lanes, and %q differs, as %id does."""
    return f"""{rest}
define amdgpu_kernel void @k({POINTER} %p, i32 %n) {{
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %q = getelementptr i64, {POINTER} %p, i32 %id
{body}
  ret void
}}
"""


def lines(count, line):
    return "\n".join(line(index) for index in range(count))


def computed(type, expression, result=None, pointer="%q"):
    """A kernel that stores an expression of the loaded values %a and %b."""
    loads = "\n".join(f"  {name} = load volatile {type}, {POINTER} {pointer}" for name in ("%a", "%b"))
    return kernel(f"{loads}\n  %c = {expression}\n  store {result or type} %c, {POINTER} %q")


def binary(operation, type, pointer="%q"):
    return computed(type, f"{operation} {type} %a, %b", pointer=pointer)


def called(name, type, count=1, extra="", result=None):
    arguments = ", ".join([f"{type} %a", f"{type} %b", f"{type} %a"][:count])
    return computed(type, f"call {result or type} @llvm.{name}({arguments}{extra})", result)


def by_value(size):
    pointer = f"ptr addrspace(5) byval([{size} x i8])"
    return kernel(
        f"  %a = alloca [{size} x i8], addrspace(5)\n  call void @f({pointer} %a)", f"declare void @f({pointer})"
    )


def transfer(name, length, space=1):
    source = "i8 1" if name.startswith("memset") else f"{POINTER} %p"
    return kernel(
        f"  %to = load ptr addrspace({space}), {POINTER} %q\n"
        f"  call void @llvm.{name}(ptr addrspace({space}) %to, {source}, i64 {length}, i1 false)"
    )


def variable(type, initializer, space=1):
    return kernel(
        f"  %a = getelementptr i8, ptr addrspace({space}) @g, i32 %id\n"
        f"  %b = load volatile i8, ptr addrspace({space}) %a",
        f"@g = addrspace({space}) global {type} {initializer}",
    )


def stack(size):
    return kernel(f"  %a = alloca [{size} x i8], addrspace(5)\n  store volatile i8 0, ptr addrspace(5) %a")


def nested_type(depth):
    return "{" * depth + "i32" + "}" * depth


def nested_constant(depth):
    constant = "1"
    for level in range(depth):
        constant = f"{{{nested_type(level)} {constant}}}"
    return kernel(f"  store {nested_type(depth)} {constant}, {POINTER} %q")


def expression(depth):
    return f"getelementptr (i8, {POINTER} " * depth + "@v" + ", i32 1)" * depth


def loop_nest(depth, bound="%id"):
    def head(i):
        return f"h{i}:\n  %i{i} = phi i32 [0, %h{i - 1}], [%j{i}, %l{i}]\n  br label %h{i + 1}"

    def latch(i):
        step = f"l{i}:\n  %j{i} = add i32 %i{i}, 1\n  %c{i} = icmp ult i32 %j{i}, {bound}"
        return f"{step}\n  br i1 %c{i}, label %h{i}, label %l{i - 1}"

    inner = f"h{depth}:\n  store volatile i32 %i0, {POINTER} %q\n  br label %l{depth - 1}"
    return kernel(f"  br label %h-1\nh-1:\n  br label %h0\n{lines(depth, head)}\n{inner}\n{lines(depth, latch)}\nl-1:")


def branch_nest(depth):
    tests = lines(
        depth, lambda i: f"t{i}:\n  %v{i} = load volatile i1, {POINTER} %q\n  br i1 %v{i}, label %t{i + 1}, label %j{i}"
    )
    joins = lines(depth, lambda i: f"j{i}:\n  store volatile i32 {i}, {POINTER} %q\n  br label %j{i - 1}")
    return kernel(f"  br label %t0\n{tests}\nt{depth}:\n  br label %j{depth - 1}\n{joins}\nj-1:")


def chain(length, step="xor i32 %v{0}, %n"):
    steps = lines(length, lambda i: f"  %v{i + 1} = " + step.format(i))
    return kernel(f"  %v0 = add i32 %id, %n\n{steps}\n  store i32 %v{length}, {POINTER} %q")


def call_tree(depth, calls, attribute):
    def function(level):
        body = lines(calls, lambda _: f"  call void @f{level + 1}({POINTER} %p)")
        return f"define internal void @f{level}({POINTER} %p) {attribute} {{\n{body}\n  ret void\n}}"

    leaf = f"define internal void @f{depth}({POINTER} %p) {{\n  store volatile i32 0, {POINTER} %p\n  ret void\n}}"
    return kernel(f"  call void @f0({POINTER} %q)", f"{lines(depth, function)}\n{leaf}")


def metadata_chain(length):
    return kernel(f"  store i32 0, {POINTER} %q, !note !0", lines(length, lambda i: f"!{i} = !{{!{(i + 1) % length}}}"))


def counted_loop(trips):
    return kernel(
        f"""  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  store volatile i32 %i, {POINTER} %q
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, {trips}
  br i1 %more, label %loop, label %end, !llvm.loop !0
end:""",
        '!0 = distinct !{!0, !1}\n!1 = !{!"llvm.loop.unroll.full"}',
    )
