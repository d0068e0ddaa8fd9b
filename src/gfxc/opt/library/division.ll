; Long division, of floats for their remainder and of wide integers.

; Exact. Each step takes $remainder_step bits of the quotient, few enough that an estimate is within one of them.
; A zero divisor, an infinite dividend and a NaN all give NaN by themselves.
define $T @frem($T %x, $T %y) {
entry:
  %x_size = call $T @llvm.fabs($T %x)
  %y_size = call $T @llvm.fabs($T %y)
  %x_parts = call {$T, i32} @llvm.frexp($T %x_size)
  %y_parts = call {$T, i32} @llvm.frexp($T %y_size)
  %dividend = extractvalue {$T, i32} %x_parts, 0
  %x_exponent = extractvalue {$T, i32} %x_parts, 1
  %divisor = extractvalue {$T, i32} %y_parts, 0
  %y_exponent = extractvalue {$T, i32} %y_parts, 1
  %gap = sub i32 %x_exponent, %y_exponent
  %inverse = fdiv afn $T 1.0, %divisor
  br label %step
step:
  %before = phi $T [%dividend, %entry], [%rest, %step]
  %left = phi i32 [%gap, %entry], [%still_left, %step]
  %taken = call i32 @llvm.smin(i32 %left, i32 $remainder_step)
  %shifted = call $T @llvm.ldexp($T %before, i32 %taken)
  %digit = call $T @nearest($T %shifted, $T %inverse)
  %rest = call $T @less_multiple($T %shifted, $T %digit, $T %divisor)
  %still_left = sub i32 %left, %taken
  %is_done = icmp eq i32 %still_left, 0
  br i1 %is_done, label %done, label %step
done:
  %is_over = fcmp olt $T %rest, 0.0
  %restored = fadd $T %rest, %divisor
  %positive = select i1 %is_over, $T %restored, $T %rest
  %scaled = call $T @llvm.ldexp($T %positive, i32 %y_exponent)
  %is_small = fcmp olt $T %x_size, %y_size
  %magnitude = select i1 %is_small, $T %x_size, $T %scaled
  %result = call $T @llvm.copysign($T %magnitude, $T %x)
  ret $T %result
}

define float @frem.fast(float %x, float %y) {
  %ratio = fdiv afn float %x, %y
  %whole = call float @llvm.trunc(float %ratio)
  %result = call float @less_multiple(float %x, float %whole, float %y)
  ret float %result
}

; The quotient and the remainder, a bit at a time from the highest that can be set
define {$T, $T} @divide($T %x, $T %y) {
entry:
  %x_zeros = call $T @llvm.ctlz($T %x, i1 false)
  %y_zeros = call $T @llvm.ctlz($T %y, i1 false)
  %x_count = trunc $T %x_zeros to i32
  %y_count = trunc $T %y_zeros to i32
  %gap = call i32 @llvm.usub.sat(i32 %y_count, i32 %x_count)
  %shift = zext i32 %gap to $T
  %aligned = shl $T %y, %shift
  br label %step
step:
  %place = phi i32 [%gap, %entry], [%next_place, %step]
  %divisor = phi $T [%aligned, %entry], [%halved, %step]
  %before = phi $T [%x, %entry], [%rest, %step]
  %digits = phi $T [0, %entry], [%quotient, %step]
  %fits = icmp uge $T %before, %divisor
  %less = sub $T %before, %divisor
  %rest = select i1 %fits, $T %less, $T %before
  %digit = zext i1 %fits to $T
  %moved = shl $T %digits, 1
  %quotient = or $T %moved, %digit
  %halved = lshr $T %divisor, 1
  %next_place = sub i32 %place, 1
  %is_done = icmp eq i32 %place, 0
  br i1 %is_done, label %done, label %step
done:
  %result = call {$T, $T} @pair($T %quotient, $T %rest)
  ret {$T, $T} %result
}

define $T @udiv($T %x, $T %y) {
  %both = call {$T, $T} @divide($T %x, $T %y)
  %result = extractvalue {$T, $T} %both, 0
  ret $T %result
}

define $T @urem($T %x, $T %y) {
  %both = call {$T, $T} @divide($T %x, $T %y)
  %result = extractvalue {$T, $T} %both, 1
  ret $T %result
}

; Negated if %sign is negative
define $T @signed_as($T %x, $T %sign) {
  %is_negative = icmp slt $T %sign, 0
  %negated = sub $T 0, %x
  %result = select i1 %is_negative, $T %negated, $T %x
  ret $T %result
}

define $T @sdiv($T %x, $T %y) {
  %x_size = call $T @llvm.abs($T %x, i1 false)
  %y_size = call $T @llvm.abs($T %y, i1 false)
  %size = call $T @udiv($T %x_size, $T %y_size)
  %sign = xor $T %x, %y
  %result = call $T @signed_as($T %size, $T %sign)
  ret $T %result
}

define $T @srem($T %x, $T %y) {
  %x_size = call $T @llvm.abs($T %x, i1 false)
  %y_size = call $T @llvm.abs($T %y, i1 false)
  %size = call $T @urem($T %x_size, $T %y_size)
  %result = call $T @signed_as($T %size, $T %x)
  ret $T %result
}
