; One of everything that the readers know. The instructions are spelt as gfxc prints them.
target datalayout = "e-p1:64:64-p3:32:32-p5:32:32-i64:64-A5-G1"
target triple = "amdgcn-amd-amdhsa"
module asm "; a comment"

%pair = type { i32, %"packed one" }
%"packed one" = type <{ i8, [2 x half] }>
%hidden = type opaque

@table = internal addrspace(4) constant [3 x i16] [i16 1, i16 -2, i16 3], align 4
@greeting = private unnamed_addr addrspace(4) constant [4 x i8] c"a\22\\\00"
@nested = protected addrspace(1) externally_initialized global %pair { i32 1, %"packed one" <{ i8 2, [2 x half] [half 0xH3C00, half 0xH0001] }> }, section "data"
@links = weak_odr addrspace(1) global [2 x ptr] [ptr @helper, ptr addrspacecast (ptr addrspace(1) getelementptr inbounds (i8, ptr addrspace(1) @nested, i64 4) to ptr)]
@wide = addrspace(1) global { i128, fp128, bfloat } { i128 -36893488147419103233, fp128 0xL00000000000000013FFF000000000000, bfloat 0xR3F80 }
@lds = external addrspace(3) global [0 x float], align 16
@unknown = external addrspace(1) global %hidden
@other_name = hidden alias i32 (ptr addrspace(5), i16), ptr @helper

declare i32 @printf(ptr addrspace(4), ...)

define amdgpu_kernel void @kernel(ptr addrspace(1) noalias captures(none) align 16 dereferenceable(64) %out, i32 range(i32 0, -5) %n, float nofpclass(nan inf) %x) #0 !reqd_work_group_size !0 {
entry:
  %slot = alloca %pair, align 8, addrspace(5)
  %many = alloca i8, i32 %n, align 1, addrspace(5)
  %id = tail call noundef i32 @llvm.amdgcn.workitem.id.x(), !range !1
  %index = zext nneg i32 %id to i64
  %field = getelementptr inbounds nuw %pair, ptr addrspace(5) %slot, i32 0, i32 1, i32 1, i64 %index
  switch i32 %n, label %loop [
    i32 1, label %"the end"
    i32 -7, label %"the end"
  ]
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi nnan float [ %x, %entry ], [ %more, %loop ]
  %next = add nuw nsw i32 %i, 1
  %more = call fast float @llvm.fmuladd.f32(float %sum, float -1.500000e+00, float %x)
  %again = icmp samesign ult i32 %next, %n
  br i1 %again, label %loop, label %"the end", !llvm.loop !2
"the end":
  %last = phi float [ %more, %loop ], [ poison, %entry ], [ poison, %entry ]
  store volatile float %last, ptr addrspace(1) %out, align 4, !nontemporal !4
  %0 = call fastcc i32 @helper(ptr addrspace(5) byval(%pair) align 4 %slot, i16 signext -1) #1
  %1 = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @greeting, i32 %0, double 2.500000e-01)
  %2 = call { i32, i32 } asm sideeffect "v_mov_b32 $0, $2\0A", "=v,=s,v"(i32 %1)
  %exec = call i64 @llvm.read_register.i64(metadata !5)
  call void @llvm.memcpy.p1.p4.i64(ptr addrspace(1) align 4 %out, ptr addrspace(4) @table, i64 6, i1 false)
  ret void
}

define internal fastcc i32 @helper(ptr addrspace(5) byval(%pair) align 4 %0, i16 signext %1) align 256 {
  %3 = load %pair, ptr addrspace(5) %0, align 4
  %4 = extractvalue %pair %3, 1, 1, 0
  %5 = insertvalue %pair undef, half %4, 1, 1, 1
  %6 = fpext half %4 to double
  %7 = fneg nsz double %6
  %8 = fcmp reassoc uno double %7, 0.000000e+00
  br i1 %8, label %9, label %10
9:
  unreachable
10:
  %11 = sext i16 %1 to i32
  %12 = sdiv exact i32 %11, 4
  %13 = or disjoint i32 %12, ptrtoint (ptr addrspace(3) @lds to i32)
  %14 = freeze i32 %13
  ret i32 %14
}

define <2 x i8> @vectors(<4 x float> %v, <2 x ptr> %p, i1 %c) {
  %a = insertelement <4 x float> %v, float 1.000000e+00, i64 3
  %b = shufflevector <4 x float> %a, <4 x float> <float 1.000000e+00, float undef, float 2.000000e+00, float poison>, <2 x i32> <i32 7, i32 poison>
  %d = frem arcp contract afn <2 x float> %b, splat (float 2.000000e+00)
  %e = select ninf i1 %c, <2 x float> %d, <2 x float> zeroinitializer
  %f = fptosi <2 x float> %e to <2 x i32>
  %g = getelementptr i16, <2 x ptr> %p, <2 x i32> %f
  %h = extractelement <2 x ptr> %g, i32 0
  %k = icmp eq ptr %h, null
  %l = trunc nuw <2 x i32> %f to <2 x i8>
  %m = va_arg ptr %h, i32
  ret <2 x i8> %l
}

define void @atomics(ptr %p) {
  %a = load atomic volatile i32, ptr %p syncscope("workgroup-one-as") acquire, align 4
  store atomic i32 %a, ptr %p syncscope("singlethread") unordered, align 8
  %b = atomicrmw volatile usub_sat ptr %p, i32 1 syncscope("agent") acq_rel, align 4
  %c = atomicrmw fadd ptr %p, <2 x half> zeroinitializer monotonic, align 4
  %d = cmpxchg weak volatile ptr %p, i64 0, i64 -9223372036854775808 syncscope("one-as") release seq_cst, align 8
  fence syncscope("wavefront") seq_cst
  ret void
}

attributes #0 = { nounwind memory(read, argmem: readwrite) "amdgpu-flat-work-group-size"="64,64" "flag" }
attributes #1 = { convergent }

!llvm.module.flags = !{!6}
!0 = !{i32 64, i32 1, i32 1}
!1 = !{i32 0, i32 64}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.disable"}
!4 = !{i32 1}
!5 = !{!"exec"}
!6 = !{i32 1, !"amdhsa_code_object_version", i32 500}
