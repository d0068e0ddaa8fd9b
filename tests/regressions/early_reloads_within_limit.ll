; target: gfx700
; Reloads that start early stay within the registers that the stated occupancy allows.
define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-waves-per-eu"="8" "amdgpu-flat-work-group-size"="1,64" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <64 x i32>, ptr addrspace(1) %p, i32 %id
  %x = load <64 x i32>, ptr addrspace(1) %at, align 4
  store volatile i32 0, ptr addrspace(1) %at
  %y = call <64 x i32> @llvm.vector.reverse.v64i32(<64 x i32> %x)
  store <64 x i32> %y, ptr addrspace(1) %at, align 4
  ret void
}
