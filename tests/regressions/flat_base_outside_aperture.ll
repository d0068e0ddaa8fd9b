; target: gfx900 gfx1100
; The base of a flat instruction chooses the aperture by itself.
@lds = addrspace(3) global [8 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %local, i32 %n) {
  %flat = addrspacecast ptr addrspace(1) %out to ptr
  %p = select i1 %local, ptr addrspacecast (ptr addrspace(3) @lds to ptr), ptr %flat
  %bit = and i32 %n, 1
  %below = sub i32 %bit, 2
  %outside = getelementptr i32, ptr %p, i32 %below
  %first = getelementptr i32, ptr %outside, i64 2
  store i32 %n, ptr %first
  %inside = getelementptr inbounds i32, ptr %first, i64 4
  store i32 1, ptr %inside
  %back = getelementptr inbounds i32, ptr %inside, i32 %bit
  %second = getelementptr inbounds i32, ptr %back, i64 -3
  %x = load i32, ptr %first
  store i32 %x, ptr %second
  store i32 %x, ptr addrspace(1) %out
  ret void
}
