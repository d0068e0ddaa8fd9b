; target: hawaii gfx803 gfx900 gfx950 gfx1100 gfx1201
; For unproved.py: functions in which llc uses forms that the test kernels lack.

define i32 @narrow_loads(ptr %flat, ptr addrspace(1) %global, ptr addrspace(5) %private) {
  %a = load i8, ptr %flat
  %next = getelementptr i8, ptr %flat, i32 2
  %b = load volatile i16, ptr %next
  %c = load i16, ptr addrspace(1) %global
  %d = load i8, ptr addrspace(5) %private
  %a32 = sext i8 %a to i32
  %b32 = sext i16 %b to i32
  %c32 = sext i16 %c to i32
  %d32 = zext i8 %d to i32
  %ab = xor i32 %a32, %b32
  %cd = xor i32 %c32, %d32
  %all = sub i32 %ab, %cd
  ret i32 %all
}

define i32 @private_narrow(ptr addrspace(5) %p, i8 %byte) {
  %old = load i16, ptr addrspace(5) %p
  store i8 %byte, ptr addrspace(5) %p
  %wide = sext i16 %old to i32
  ret i32 %wide
}

define <3 x i32> @triples(ptr addrspace(3) %local, ptr addrspace(5) %private) {
  %a = load <3 x i32>, ptr addrspace(3) %local, align 16
  %b = load <3 x i32>, ptr addrspace(5) %private, align 16
  store <3 x i32> %a, ptr addrspace(5) %private, align 16
  ret <3 x i32> %b
}

define float @mixed_magnitude(half %a, float %b, float %c) "denormal-fp-math-f32"="preserve-sign" {
  %magnitude = call half @llvm.fabs.f16(half %a)
  %wide = fpext half %magnitude to float
  %sum = call float @llvm.fmuladd.f32(float %wide, float %b, float %c)
  ret float %sum
}

define float @unfused(float %a, float %b, float %c) "denormal-fp-math-f32"="preserve-sign" {
  %first = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
  %second = call float @llvm.fmuladd.f32(float %a, float %c, float %first)
  ret float %second
}

define i32 @signed_low_half(i32 %a, i32 %b) {
  %low = trunc i32 %a to i16
  %wide = sext i16 %low to i32
  %sum = xor i32 %wide, %b
  ret i32 %sum
}

define <2 x half> @halves_of_two_operations(<2 x half> %a, <2 x half> %b) {
  %a0 = extractelement <2 x half> %a, i32 0
  %a1 = extractelement <2 x half> %a, i32 1
  %b0 = extractelement <2 x half> %b, i32 0
  %b1 = extractelement <2 x half> %b, i32 1
  %product = fmul half %a0, %b1
  %sum = fadd half %a1, %b0
  %low = insertelement <2 x half> poison, half %product, i32 0
  %both = insertelement <2 x half> %low, half %sum, i32 1
  ret <2 x half> %both
}

define <2 x bfloat> @to_bfloat(<2 x float> %a) {
  %narrow = fptrunc <2 x float> %a to <2 x bfloat>
  ret <2 x bfloat> %narrow
}

define <2 x half> @toward_zero(float %a, float %b) {
  %pair = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %a, float %b)
  ret <2 x half> %pair
}

define <2 x i16> @saturate_signed(<2 x i32> %a) {
  %above = call <2 x i32> @llvm.smax.v2i32(<2 x i32> %a, <2 x i32> splat (i32 -32768))
  %within = call <2 x i32> @llvm.smin.v2i32(<2 x i32> %above, <2 x i32> splat (i32 32767))
  %narrow = trunc <2 x i32> %within to <2 x i16>
  ret <2 x i16> %narrow
}

define float @dot_of_halves(<2 x half> %a, <2 x half> %b, float %c) {
  %a0 = extractelement <2 x half> %a, i32 0
  %a1 = extractelement <2 x half> %a, i32 1
  %b0 = extractelement <2 x half> %b, i32 0
  %b1 = extractelement <2 x half> %b, i32 1
  %x0 = fpext half %a0 to float
  %x1 = fpext half %a1 to float
  %y0 = fpext half %b0 to float
  %y1 = fpext half %b1 to float
  %first = call contract float @llvm.fmuladd.f32(float %x1, float %y1, float %c)
  %second = call contract float @llvm.fmuladd.f32(float %x0, float %y0, float %first)
  ret float %second
}

define i32 @swizzle(i32 %a) {
  %moved = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 1055)
  ret i32 %moved
}

define i32 @acquire_and_release(ptr addrspace(1) %p, i32 %a) {
  %old = atomicrmw add ptr addrspace(1) %p, i32 %a seq_cst
  ret i32 %old
}
