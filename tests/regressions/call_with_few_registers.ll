; target: gfx900
; The occupancy that is asked for leaves no VGPR that a callee keeps, and SGPRs must be spilled to one.
define weak void @callee() noinline {
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, <128 x i32> %many) "amdgpu-waves-per-eu"="8" "amdgpu-flat-work-group-size"="1,64" {
  call void @callee()
  store <128 x i32> %many, ptr addrspace(1) %out, align 4
  ret void
}
