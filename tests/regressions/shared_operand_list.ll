; target: gfx90a gfx1100
; Two nodes were made from one list of operands, so folding a sign into one changed the other.
define float @f0(i32 %argument1, float %argument2) #0 {
entry:
  %v4 = fmul float %argument2, -1.000000e+00
  %v27 = call i32 @llvm.fptoui.sat.i32.f32(float %v4)
  %v29 = call i32 @llvm.fptosi.sat.i32.f32(float %v4)
  %v30 = and i32 %v27, %v29
  %v68 = sext i32 %v30 to i64
  %v69 = sitofp i64 %v68 to float
  ret float %v69
}

declare i32 @llvm.fptosi.sat.i32.f32(float)

declare i32 @llvm.fptoui.sat.i32.f32(float)

attributes #0 = { noinline nounwind }
