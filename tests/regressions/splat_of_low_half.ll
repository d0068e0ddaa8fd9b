; target: gfx900
; Both halves of the result come from the low half.
define <2 x i16> @f(<2 x i16> %x) {
  %r = shufflevector <2 x i16> %x, <2 x i16> poison, <2 x i32> zeroinitializer
  ret <2 x i16> %r
}
