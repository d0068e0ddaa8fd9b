; target: gfx1010
; Nothing is known to be readable beyond an access, whatever the sign of its offset.
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %high = getelementptr i8, ptr addrspace(1) %out, i64 -12
  store i32 1, ptr addrspace(1) %high, align 4
  %low = getelementptr i8, ptr addrspace(1) %out, i64 -16
  store i32 2, ptr addrspace(1) %low, align 16
  ret void
}
