; target: gfx950

define <4 x float> @mfma_16x16x16f16(<4 x half> %a, <4 x half> %b, <4 x float> %c) {
  %result = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %b, <4 x float> %c, i32 0, i32 0, i32 0)
  ret <4 x float> %result
}

define <4 x float> @mfma_16x16x16bf16_1k(<4 x i16> %a, <4 x i16> %b, <4 x float> %c) {
  %result = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16bf16.1k(<4 x i16> %a, <4 x i16> %b, <4 x float> %c, i32 0, i32 0, i32 0)
  ret <4 x float> %result
}

define <16 x float> @mfma_16x16x4f16(<4 x half> %a, <4 x half> %b, <16 x float> %c) {
  %result = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x4f16(<4 x half> %a, <4 x half> %b, <16 x float> %c, i32 0, i32 0, i32 0)
  ret <16 x float> %result
}

define <16 x float> @mfma_16x16x4bf16_1k(<4 x i16> %a, <4 x i16> %b, <16 x float> %c) {
  %result = call <16 x float> @llvm.amdgcn.mfma.f32.16x16x4bf16.1k(<4 x i16> %a, <4 x i16> %b, <16 x float> %c, i32 0, i32 0, i32 0)
  ret <16 x float> %result
}

define <32 x float> @mfma_32x32x4f16(<4 x half> %a, <4 x half> %b, <32 x float> %c) {
  %result = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x4f16(<4 x half> %a, <4 x half> %b, <32 x float> %c, i32 0, i32 0, i32 0)
  ret <32 x float> %result
}

define <32 x float> @mfma_32x32x4bf16_1k(<4 x i16> %a, <4 x i16> %b, <32 x float> %c) {
  %result = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x4bf16.1k(<4 x i16> %a, <4 x i16> %b, <32 x float> %c, i32 0, i32 0, i32 0)
  ret <32 x float> %result
}

define <16 x float> @mfma_32x32x8f16(<4 x half> %a, <4 x half> %b, <16 x float> %c) {
  %result = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %a, <4 x half> %b, <16 x float> %c, i32 0, i32 0, i32 0)
  ret <16 x float> %result
}

define <16 x float> @mfma_32x32x8bf16_1k(<4 x i16> %a, <4 x i16> %b, <16 x float> %c) {
  %result = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x8bf16.1k(<4 x i16> %a, <4 x i16> %b, <16 x float> %c, i32 0, i32 0, i32 0)
  ret <16 x float> %result
}

define <4 x float> @mfma_4x4x4f16(<4 x half> %a, <4 x half> %b, <4 x float> %c) {
  %result = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x4f16(<4 x half> %a, <4 x half> %b, <4 x float> %c, i32 0, i32 0, i32 0)
  ret <4 x float> %result
}

define <4 x float> @mfma_4x4x4bf16_1k(<4 x i16> %a, <4 x i16> %b, <4 x float> %c) {
  %result = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x4bf16.1k(<4 x i16> %a, <4 x i16> %b, <4 x float> %c, i32 0, i32 0, i32 0)
  ret <4 x float> %result
}

define double @mfma_f64(double %a, double %b, double %c) {
  %result = call double @llvm.amdgcn.mfma.f64.4x4x4f64(double %a, double %b, double %c, i32 0, i32 0, i32 0)
  ret double %result
}

define { i32, i32 } @swap_rows(i32 %a, i32 %b) {
  %result = call { i32, i32 } @llvm.amdgcn.permlane16.swap(i32 %a, i32 %b, i1 false, i1 false)
  ret { i32, i32 } %result
}
