; Kernels that between them use each kind of argument, hidden argument, attribute and resource.

@tile = internal addrspace(3) global [30 x float] poison, align 16
@dynamic = external addrspace(3) global [0 x i32], align 4

define amdgpu_kernel void @empty() #0 {
  ret void
}

define amdgpu_kernel void @arguments(i8 %byte, ptr addrspace(1) noalias readonly %in, i16 %short, <3 x float> %vector,
    ptr addrspace(1) noalias writeonly %out, i1 %flag, {i8, double} %pair, ptr addrspace(3) align 8 %local,
    ptr addrspace(4) byref([5 x i32]) align 32 %table, ptr %flat, ptr addrspace(4) %constant, half %0) #0 {
  store <3 x float> %vector, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @hidden(ptr addrspace(1) %out, i32 %odd) {
  %implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %implicit
  store i32 %count, ptr addrspace(1) %out
  store volatile i32 %count, ptr addrspace(3) @dynamic
  ret void
}

define amdgpu_kernel void @fewer_hidden(ptr addrspace(1) %out) #1 {
  %implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %implicit
  store i32 %count, ptr addrspace(1) %out
  ret void
}

define protected amdgpu_kernel void @opencl(ptr addrspace(1) %0, i32 %1) #2 !reqd_work_group_size !0
    !work_group_size_hint !0 !vec_type_hint !1 !kernel_arg_name !2 !kernel_arg_type !3 !kernel_arg_base_type !3
    !kernel_arg_type_qual !4 !kernel_arg_access_qual !5 {
  %private = alloca [70 x float], addrspace(5)
  %slot = getelementptr float, ptr addrspace(5) %private, i32 %1
  %shared = getelementptr float, ptr addrspace(3) @tile, i32 %1
  %value = load volatile float, ptr addrspace(3) %shared
  store volatile float %value, ptr addrspace(5) %slot
  store float %value, ptr addrspace(1) %0
  ret void
}

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

attributes #0 = { "amdgpu-no-implicitarg-ptr" "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-workitem-id-z" }
attributes #1 = { "amdgpu-no-hostcall-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-default-queue"
                  "amdgpu-max-num-workgroups"="8,4,2" }
attributes #2 = { "amdgpu-flat-work-group-size"="256,256" "uniform-work-group-size"="true" "amdgpu-no-implicitarg-ptr"
                  "denormal-fp-math-f32"="preserve-sign,preserve-sign" }

!opencl.ocl.version = !{!6}
!llvm.printf.fmts = !{!7}

!0 = !{i32 64, i32 4, i32 1}
!1 = !{<4 x i32> poison, i32 0}
!2 = !{!"y", !"n"}
!3 = !{!"float*", !"int"}
!4 = !{!"restrict volatile", !"const"}
!5 = !{!"none", !"none"}
!6 = !{i32 2, i32 0}
!7 = !{!"1:1:4:%d\5Cn"}
