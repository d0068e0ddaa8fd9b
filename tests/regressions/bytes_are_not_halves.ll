; target: gfx900 gfx1100
; Selectors that look like moves of halves, but take each half's bytes from two places.
define i32 @repeats_outer_bytes(i32 %x) {
  %v = bitcast i32 %x to <4 x i8>
  %s = shufflevector <4 x i8> %v, <4 x i8> poison, <4 x i32> <i32 0, i32 3, i32 0, i32 3>
  %r = bitcast <4 x i8> %s to i32
  ret i32 %r
}
define i32 @repeats_inner_bytes(i32 %x) {
  %v = bitcast i32 %x to <4 x i8>
  %s = shufflevector <4 x i8> %v, <4 x i8> poison, <4 x i32> <i32 2, i32 1, i32 2, i32 1>
  %r = bitcast <4 x i8> %s to i32
  ret i32 %r
}
define i32 @interleaves_narrow_value(ptr addrspace(1) %p, i32 %y) {
  %h = load i16, ptr addrspace(1) %p
  %x = zext i16 %h to i32
  %v = bitcast i32 %x to <4 x i8>
  %w = bitcast i32 %y to <4 x i8>
  %s = shufflevector <4 x i8> %v, <4 x i8> %w, <4 x i32> <i32 0, i32 5, i32 4, i32 1>
  %r = bitcast <4 x i8> %s to i32
  ret i32 %r
}
define i32 @interleaves_twin_results(i16 %a, i16 %b, i16 %c, i16 %d) {
  %x = call i16 @llvm.smin.i16(i16 %a, i16 %b)
  %y = call i16 @llvm.smin.i16(i16 %c, i16 %d)
  %v = bitcast i16 %x to <2 x i8>
  %w = bitcast i16 %y to <2 x i8>
  %s = shufflevector <2 x i8> %v, <2 x i8> %w, <4 x i32> <i32 0, i32 3, i32 2, i32 1>
  %r = bitcast <4 x i8> %s to i32
  ret i32 %r
}
