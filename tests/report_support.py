"""Small modules whose reports are known."""

TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
ID = "call i32 @llvm.amdgcn.workitem.id.x()"

# Lines: %id 3, %x 5, the branch 7, %root 9
GUARDED = f"""{TRIPLE}define amdgpu_kernel void @guarded(ptr addrspace(1) %data, i32 %count) {{
  %id = {ID}
  %at = getelementptr float, ptr addrspace(1) %data, i32 %id
  %x = load float, ptr addrspace(1) %at
  %inside = icmp ult i32 %id, %count
  br i1 %inside, label %work, label %done
work:
  %root = call afn float @llvm.sqrt.f32(float %x), !dbg !3
  store float %root, ptr addrspace(1) %at
  br label %done
done:
  ret void
}}
!1 = !DIFile(filename: "root.cl", directory: "")
!2 = distinct !DISubprogram(name: "guarded", file: !1)
!3 = !DILocation(line: 2, column: 3, scope: !2)
"""

NESTED = f"""{TRIPLE}define amdgpu_kernel void @nested(ptr addrspace(1) %data, i32 %rounds, i32 %steps) {{
entry:
  %id = {ID}
  %at = getelementptr float, ptr addrspace(1) %data, i32 %id
  br label %outer
outer:
  %i = phi i32 [0, %entry], [%i.next, %latch]
  %start = load volatile float, ptr addrspace(1) %at
  br label %inner
inner:
  %j = phi i32 [0, %outer], [%j.next, %inner]
  %x = phi float [%start, %outer], [%y, %inner]
  %y = call float @llvm.amdgcn.rcp.f32(float %x)
  %j.next = add i32 %j, 1
  %again = icmp ult i32 %j.next, %steps
  br i1 %again, label %inner, label %latch
latch:
  store float %y, ptr addrspace(1) %at
  %i.next = add i32 %i, 1
  %more = icmp ult i32 %i.next, %rounds
  br i1 %more, label %outer, label %done
done:
  ret void
}}
"""


def crowded(vectors, attributes="", between=""):
    """A kernel that keeps so many vectors of four dwords live at once."""
    lines = [f"%id = {ID}", "%at = getelementptr <4 x i32>, ptr addrspace(1) %data, i32 %id"]
    lines += [f"%v{n} = load volatile <4 x i32>, ptr addrspace(1) %at" for n in range(vectors)] + [between]
    lines += [f"store volatile <4 x i32> %v{n}, ptr addrspace(1) %at" for n in range(vectors)]
    head = f"{TRIPLE}define amdgpu_kernel void @crowded(ptr addrspace(1) %data) {attributes} {{"
    return "\n".join([head, *lines, "ret void", "}", "declare i32 @helper()", ""])


def atomic(operation, operand, marks=""):
    return f"""{TRIPLE}define amdgpu_kernel void @k(ptr addrspace(1) %data, {operand} %x) {{
  %id = {ID}
  %at = getelementptr i64, ptr addrspace(1) %data, i32 %id
  %old = atomicrmw {operation} ptr addrspace(1) %at, {operand} %x syncscope("agent") monotonic{marks}
  store {operand} %old, ptr addrspace(1) %data
  ret void
}}
!0 = !{{}}
"""
