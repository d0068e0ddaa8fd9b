; target: gfx600 gfx1100
; A uniform i1 at an odd address cannot be read by the scalar unit.
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) noalias readonly %in) {
  %at = getelementptr i8, ptr addrspace(1) %in, i64 53
  %flag = load i1, ptr addrspace(1) %at, align 1
  store i1 %flag, ptr addrspace(1) %out
  ret void
}
