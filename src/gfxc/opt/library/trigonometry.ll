; Sines, tangents and their inverses. An angle is reduced to a pair: a rest within about pi/4 of zero, and a count of
; quarter turns that is right modulo 4.

; For an angle from 0 to $near_limit. pi/2 is in three parts, and the first subtraction is exact.
define {$T, $T} @reduce_near($T %x) {
  %n = call $T @nearest($T %x, $T $two_over_pi)
  %first = call $T @less_multiple($T %x, $T %n, $T $half_pi)
  %second = call $T @less_multiple($T %first, $T %n, $T $half_pi_low)
  %rest = call $T @less_multiple($T %second, $T %n, $T $half_pi_lowest)
  %result = call {$T, $T} @pair($T %rest, $T %n)
  ret {$T, $T} %result
}

; Larger angles follow Payne and Hanek. v_trig_preop gives 53 bits of 2/pi at a time, from the first that adds
; anything but whole turns to a product with x.
define double @less_whole_turns(double %quarters) {
  %turns = fmul double %quarters, 0.25
  %whole = call double @llvm.rint(double %turns)
  %rest = call double @llvm.fma(double %whole, double -4.0, double %quarters)
  ret double %rest
}

; With only 24 bits in x, the leading sums are exact.
define {float, float} @reduce_far.float(float %narrow) {
  %x = fpext float %narrow to double
  %bits0 = call double @llvm.amdgcn.trig.preop(double %x, i32 0)
  %bits1 = call double @llvm.amdgcn.trig.preop(double %x, i32 1)
  %bits2 = call double @llvm.amdgcn.trig.preop(double %x, i32 2)
  %high = fmul double %x, %bits0
  %negated = fneg double %high
  %low = call double @llvm.fma(double %x, double %bits0, double %negated)
  %head = call double @less_whole_turns(double %high)
  %lead = fadd double %head, %low
  %estimate = call double @llvm.fma(double %x, double %bits1, double %lead)
  %n = call double @llvm.rint(double %estimate)
  %head_rest = fsub double %head, %n
  %lead_rest = fadd double %head_rest, %low
  %closer = call double @llvm.fma(double %x, double %bits1, double %lead_rest)
  %quarters = call double @llvm.fma(double %x, double %bits2, double %closer)
  %radians = fmul double %quarters, $half_pi_as_double
  %rest = fptrunc double %radians to float
  %count = fptrunc double %n to float
  %result = call {float, float} @pair(float %rest, float %count)
  ret {float, float} %result
}

; A double can be within 2^-61 of a multiple of pi/2, so sums keep their errors.
define {double, double} @reduce_far.double(double %given) {
  %bits0 = call double @llvm.amdgcn.trig.preop(double %given, i32 0)
  %bits1 = call double @llvm.amdgcn.trig.preop(double %given, i32 1)
  %bits2 = call double @llvm.amdgcn.trig.preop(double %given, i32 2)
  %bits3 = call double @llvm.amdgcn.trig.preop(double %given, i32 3)
  ; From 2^945 on, the instruction scales its results by 2^128.
  %is_huge = fcmp oge double %given, 0x7B00000000000000
  %scale = select i1 %is_huge, i32 -128, i32 0
  %x = call double @llvm.ldexp(double %given, i32 %scale)
  %high0 = fmul double %x, %bits0
  %low0 = call double @product_error(double %high0, double %x, double %bits0)
  %high1 = fmul double %x, %bits1
  %low1 = call double @product_error(double %high1, double %x, double %bits1)
  %high2 = fmul double %x, %bits2
  %low2 = call double @product_error(double %high2, double %x, double %bits2)
  %last = call double @llvm.fma(double %x, double %bits3, double %low2)

  %head = call double @less_whole_turns(double %high0)
  %middle = fadd double %low0, %high1
  %middle_error = call double @sum_error(double %middle, double %low0, double %high1)
  %estimate = fadd double %head, %middle
  %n = call double @llvm.rint(double %estimate)
  %head_rest = fsub double %head, %n
  %lead = fadd double %head_rest, %middle
  %lead_error = call double @sum_error(double %lead, double %head_rest, double %middle)
  %small = fadd double %low1, %high2
  %small_error = call double @sum_error(double %small, double %low1, double %high2)
  %closer = fadd double %lead, %middle_error
  %closer_error = call double @ordered_sum_error(double %closer, double %lead, double %middle_error)
  %quarters = fadd double %closer, %small
  %quarters_error = call double @sum_error(double %quarters, double %closer, double %small)
  %errors0 = fadd double %small_error, %last
  %errors1 = fadd double %errors0, %quarters_error
  %errors2 = fadd double %errors1, %closer_error
  %errors = fadd double %errors2, %lead_error

  %least = fmul double %errors, $half_pi
  %tail = call double @llvm.fma(double %quarters, double $half_pi_low, double %least)
  %rest = call double @llvm.fma(double %quarters, double $half_pi, double %tail)
  %result = call {double, double} @pair(double %rest, double %n)
  ret {double, double} %result
}

define {$T, $T} @reduce($T %x) {
entry:
  %near = call {$T, $T} @reduce_near($T %x)
  %is_far = fcmp ogt $T %x, $near_limit
  br i1 %is_far, label %beyond, label %done
beyond:
  %far = call {$T, $T} @reduce_far($T %x)
  br label %done
done:
  %result = phi {$T, $T} [%near, %entry], [%far, %beyond]
  ret {$T, $T} %result
}

define {float, float} @reduce.half(float %x) {
  %result = call {float, float} @reduce_near(float %x)
  ret {float, float} %result
}

; The sine of a reduced angle, after %ahead more quarter turns
define $T @sine_of({$T, $T} %angle, i32 %ahead) {
  %r = extractvalue {$T, $T} %angle, 0
  %n = extractvalue {$T, $T} %angle, 1
  %z = fmul $T %r, %r
  %sin_series = call $T @sin_series($T %z)
  %sin = call $T @odd($T %r, $T %z, $T %sin_series)
  %cos_series = call $T @cos_series($T %z)
  %cos_slope = call $T @llvm.fmuladd($T %z, $T %cos_series, $T -0.5)
  %cos = call $T @llvm.fmuladd($T %z, $T %cos_slope, $T 1.0)
  %count = call i32 @llvm.fptosi.sat($T %n)
  %quadrant = add i32 %count, %ahead
  %is_odd = trunc i32 %quadrant to i1
  %chosen = select i1 %is_odd, $T %cos, $T %sin
  %half_turn = shl i32 %quadrant, 30
  %result = call $T @flipped($T %chosen, i32 %half_turn)
  ret $T %result
}

; An odd function's value at x, from that at |x|. Working on |x| keeps the sign of a zero.
define $T @mirrored($T %value, $T %x) {
  %sign = call $T @llvm.copysign($T 1.0, $T %x)
  %result = fmul $T %value, %sign
  ret $T %result
}

define {$T, $T} @both_of({$T, $T} %angle, $T %x) {
  %of_size = call $T @sine_of({$T, $T} %angle, i32 0)
  %sin = call $T @mirrored($T %of_size, $T %x)
  %cos = call $T @sine_of({$T, $T} %angle, i32 1)
  %result = call {$T, $T} @pair($T %sin, $T %cos)
  ret {$T, $T} %result
}

define {$T, $T} @sincos($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %angle = call {$T, $T} @reduce($T %size)
  %result = call {$T, $T} @both_of({$T, $T} %angle, $T %x)
  ret {$T, $T} %result
}

define {float, float} @sincos.fast(float %x) {
  %sin = call afn float @llvm.sin(float %x)
  %cos = call afn float @llvm.cos(float %x)
  %result = call {float, float} @pair(float %sin, float %cos)
  ret {float, float} %result
}

define $T @sin($T %x) {
  %both = call {$T, $T} @sincos($T %x)
  %result = extractvalue {$T, $T} %both, 0
  ret $T %result
}

define $T @cos($T %x) {
  %both = call {$T, $T} @sincos($T %x)
  %result = extractvalue {$T, $T} %both, 1
  ret $T %result
}

define $T @tan($T %x) {
  %both = call {$T, $T} @sincos($T %x)
  %sin = extractvalue {$T, $T} %both, 0
  %cos = extractvalue {$T, $T} %both, 1
  %result = call $T @quotient($T %sin, $T %cos)
  ret $T %result
}

define $T @quotient($T %x, $T %y) {
  %result = fdiv $T %x, %y
  ret $T %result
}

define float @quotient.half(float %x, float %y) {
  %result = fdiv afn float %x, %y
  ret float %result
}

; Of pi * x. Sums with zero give the zeros the signs that IEEE 754 asks for.
define {$T, $T} @sincospi($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %turns = call $T @nearest($T %size, $T 0.5)
  %within = call $T @less_multiple($T %size, $T %turns, $T 2.0)
  %n = call $T @nearest($T %within, $T 2.0)
  %rest = call $T @less_multiple($T %within, $T %n, $T 0.5)
  %r = fmul $T %rest, $pi
  %angle = call {$T, $T} @pair($T %r, $T %n)
  %any_sin = call $T @sine_of({$T, $T} %angle, i32 0)
  %any_cos = call $T @sine_of({$T, $T} %angle, i32 1)
  %of_size = fadd $T %any_sin, 0.0
  %sin = call $T @mirrored($T %of_size, $T %x)
  %cos = fadd $T %any_cos, 0.0
  %result = call {$T, $T} @pair($T %sin, $T %cos)
  ret {$T, $T} %result
}

; asin x up to 1/2. Beyond, it is asin sqrt((1 - x) / 2), which is half of acos x.
define $T @folded_asin($T %x, i1 %is_near) {
  %square = fmul $T %x, %x
  %folded = call $T @llvm.fmuladd($T %x, $T -0.5, $T 0.5)
  %root = call $T @llvm.sqrt($T %folded)
  %z = select i1 %is_near, $T %square, $T %folded
  %s = select i1 %is_near, $T %x, $T %root
  %series = call $T @asin_series($T %z)
  %result = call $T @odd($T %s, $T %z, $T %series)
  ret $T %result
}

define $T @asin($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %is_near = fcmp ole $T %size, 0.5
  %near = call $T @folded_asin($T %size, i1 %is_near)
  %far = call $T @llvm.fmuladd($T %near, $T -2.0, $T $half_pi)
  %magnitude = select i1 %is_near, $T %near, $T %far
  %result = call $T @llvm.copysign($T %magnitude, $T %x)
  ret $T %result
}

define $T @acos($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %is_near = fcmp ole $T %size, 0.5
  %magnitude = call $T @folded_asin($T %size, i1 %is_near)
  %signed = call $T @llvm.copysign($T %magnitude, $T %x)
  %near = fsub $T $half_pi, %signed
  %is_negative = fcmp olt $T %x, 0.0
  %end = select i1 %is_negative, $T $pi, $T 0.0
  %far = call $T @llvm.fmuladd($T %signed, $T 2.0, $T %end)
  %result = select i1 %is_near, $T %near, $T %far
  ret $T %result
}

; atan t for a t from 0 to 1, or atan 1/t
define $T @octant_atan($T %t, i1 %is_inverse) {
  %z = fmul $T %t, %t
  %series = call $T @atan_series($T %z)
  %angle = call $T @odd($T %t, $T %z, $T %series)
  %complement = fsub $T $half_pi, %angle
  %result = select i1 %is_inverse, $T %complement, $T %angle
  ret $T %result
}

define $T @atan($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %is_steep = fcmp ogt $T %size, 1.0
  %inverse = call $T @small_inverse($T %size)
  %t = select i1 %is_steep, $T %inverse, $T %size
  %magnitude = call $T @octant_atan($T %t, i1 %is_steep)
  %result = call $T @llvm.copysign($T %magnitude, $T %x)
  ret $T %result
}

define $T @atan2($T %y, $T %x) {
  %rise = call $T @llvm.fabs($T %y)
  %run = call $T @llvm.fabs($T %x)
  %is_steep = fcmp ogt $T %rise, %run
  %less = select i1 %is_steep, $T %run, $T %rise
  %more = select i1 %is_steep, $T %rise, $T %run
  %ratio = call $T @quotient($T %less, $T %more)
  ; Two zeros and two infinities have no ratio.
  %is_flat = fcmp oeq $T %rise, 0.0
  %of_equals = select i1 %is_flat, $T 0.0, $T 1.0
  %are_equal = fcmp oeq $T %rise, %run
  %t = select i1 %are_equal, $T %of_equals, $T %ratio
  %right = call $T @octant_atan($T %t, i1 %is_steep)
  %left = fsub $T $pi, %right
  %is_left = call i1 @llvm.is.fpclass($T %x, i32 60)
  %magnitude = select i1 %is_left, $T %left, $T %right
  %result = call $T @llvm.copysign($T %magnitude, $T %y)
  ret $T %result
}
