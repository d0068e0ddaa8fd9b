; target: gfx1030 gfx1100
; In wave64, a comparison cannot go to EXEC alone while one half of its mask has another use.
define amdgpu_kernel void @ballot_low(ptr addrspace(1) %p) "target-features"="+wavefrontsize64" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %a = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load i32, ptr addrspace(1) %a
  %c = icmp sgt i32 %x, 3
  %b = call i64 @llvm.amdgcn.ballot.i64(i1 %c)
  %lo = trunc i64 %b to i32
  br i1 %c, label %t, label %e
t:
  store i32 %lo, ptr addrspace(1) %a
  br label %e
e:
  ret void
}
