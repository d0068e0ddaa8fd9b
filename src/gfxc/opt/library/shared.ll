; Helpers of the other routines. opt/routine_library.py says how these files are read.

define {$T, $T} @pair($T %first, $T %second) {
  %half = insertvalue {$T, $T} poison, $T %first, 0
  %both = insertvalue {$T, $T} %half, $T %second, 1
  ret {$T, $T} %both
}

; The error of %sum, which is %large + %small rounded. %large must be zero or have the higher exponent.
define $T @ordered_sum_error($T %sum, $T %large, $T %small) {
  %taken = fsub $T %sum, %large
  %error = fsub $T %small, %taken
  ret $T %error
}

; The same for any terms, after Knuth.
define $T @sum_error($T %sum, $T %a, $T %b) {
  %of_b = fsub $T %sum, %a
  %of_a = fsub $T %sum, %of_b
  %a_error = fsub $T %a, %of_a
  %b_error = fsub $T %b, %of_b
  %error = fadd $T %a_error, %b_error
  ret $T %error
}

define $T @product_error($T %product, $T %a, $T %b) {
  %negated = fneg $T %product
  %error = call $T @llvm.fma($T %a, $T %b, $T %negated)
  ret $T %error
}

; x - n * part, rounded once
define $T @less_multiple($T %x, $T %n, $T %part) {
  %negated = fneg $T %n
  %rest = call $T @llvm.fma($T %negated, $T %part, $T %x)
  ret $T %rest
}

; The whole number nearest to a product
define $T @nearest($T %x, $T %factor) {
  %product = fmul $T %x, %factor
  %whole = call $T @llvm.rint($T %product)
  ret $T %whole
}

; x + x * z * series, the form of an odd function whose slope at zero is one
define $T @odd($T %x, $T %z, $T %series) {
  %tail = fmul $T %z, %series
  %sum = call $T @llvm.fmuladd($T %x, $T %tail, $T %x)
  ret $T %sum
}

; Negated if the top bit of %bits is set
define float @flipped.float(float %x, i32 %bits) {
  %sign = and i32 %bits, -2147483648
  %before = bitcast float %x to i32
  %after = xor i32 %before, %sign
  %result = bitcast i32 %after to float
  ret float %result
}

define double @flipped.double(double %x, i32 %bits) {
  %words = bitcast double %x to <2 x float>
  %before = extractelement <2 x float> %words, i32 1
  %after = call float @flipped.float(float %before, i32 %bits)
  %changed = insertelement <2 x float> %words, float %after, i32 1
  %result = bitcast <2 x float> %changed to double
  ret double %result
}
