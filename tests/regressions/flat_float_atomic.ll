; target: gfx90a
; A flat float atomic goes to whichever memory each lane points to.
@lds = addrspace(3) global [64 x float] poison
define amdgpu_kernel void @k(ptr addrspace(1) %g, ptr addrspace(1) %o) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %a = alloca float, addrspace(5)
  store volatile float 2.0, ptr addrspace(5) %a
  %l = getelementptr float, ptr addrspace(3) @lds, i32 %i
  store float 3.0, ptr addrspace(3) %l
  %gi = getelementptr float, ptr addrspace(1) %g, i32 %i
  %p0 = addrspacecast ptr addrspace(1) %gi to ptr
  %p1 = addrspacecast ptr addrspace(3) %l to ptr
  %p2 = addrspacecast ptr addrspace(5) %a to ptr
  %m = urem i32 %i, 3
  %c = icmp eq i32 %m, 0
  %d = icmp eq i32 %m, 1
  %q = select i1 %c, ptr %p0, ptr %p1
  %p = select i1 %d, ptr %p2, ptr %q
  %r = atomicrmw fadd ptr %p, float 1.0 syncscope("agent") monotonic, !amdgpu.no.fine.grained.memory !0, !amdgpu.ignore.denormal.mode !0
  %n = load float, ptr %p
  %s = fmul float %r, %n
  %oi = getelementptr float, ptr addrspace(1) %o, i32 %i
  store float %s, ptr addrspace(1) %oi
  ret void
}
!0 = !{}
