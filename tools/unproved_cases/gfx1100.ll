; target: gfx1100

define <16 x half> @wmma_f16(<16 x half> %a, <16 x half> %b, <16 x half> %c) {
  %result = call <16 x half> @llvm.amdgcn.wmma.f16.16x16x16.f16(<16 x half> %a, <16 x half> %b, <16 x half> %c, i1 false)
  ret <16 x half> %result
}

define <16 x i16> @wmma_bf16(<16 x i16> %a, <16 x i16> %b, <16 x i16> %c) {
  %result = call <16 x i16> @llvm.amdgcn.wmma.bf16.16x16x16.bf16(<16 x i16> %a, <16 x i16> %b, <16 x i16> %c, i1 false)
  ret <16 x i16> %result
}
