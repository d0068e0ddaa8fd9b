; Exponentials, logarithms, powers and hyperbolic functions.

; Keeps a NaN. Past 1100 every exponential has overflowed or vanished.
define $T @bounded($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %is_past = fcmp ogt $T %size, 1100.0
  %bound = call $T @llvm.copysign($T 1100.0, $T %x)
  %result = select i1 %is_past, $T %bound, $T %x
  ret $T %result
}

; e^r * 2^n, for |r| up to ln 2 / 2
define $T @scaled_exp($T %r, $T %n) {
  %series = call $T @exp_series($T %r)
  %slope = call $T @llvm.fmuladd($T %r, $T %series, $T 1.0)
  %power = call $T @llvm.fmuladd($T %r, $T %slope, $T 1.0)
  %exponent = call i32 @llvm.fptosi.sat($T %n)
  %result = call $T @llvm.ldexp($T %power, i32 %exponent)
  ret $T %result
}

define $T @less_ln2s($T %x, $T %n) {
  %exact = call $T @less_multiple($T %x, $T %n, $T $ln2_high)
  %rest = call $T @less_multiple($T %exact, $T %n, $T $ln2_low)
  ret $T %rest
}

define float @exp.float(float %x) {
  %result = call float @llvm.exp(float %x)
  ret float %result
}

define double @exp.double(double %given) {
  %x = call double @bounded(double %given)
  %n = call double @nearest(double %x, double $log2_e)
  %r = call double @less_ln2s(double %x, double %n)
  %result = call double @scaled_exp(double %r, double %n)
  ret double %result
}

define double @exp2.double(double %given) {
  %x = call double @bounded(double %given)
  %n = call double @llvm.rint(double %x)
  %rest = fsub double %x, %n
  %r = fmul double %rest, $ln2
  %result = call double @scaled_exp(double %r, double %n)
  ret double %result
}

define double @exp10.double(double %given) {
  %x = call double @bounded(double %given)
  %n = call double @nearest(double %x, double $log2_10)
  %exact = call double @less_multiple(double %x, double %n, double $log10_2_high)
  %rest = call double @less_multiple(double %exact, double %n, double $log10_2_low)
  %r = fmul double %rest, $ln10
  %result = call double @scaled_exp(double %r, double %n)
  ret double %result
}

; x is m * 2^e, with m between sqrt(1/2) and sqrt(2). Gives m and e. For a zero, infinity or NaN, m is x.
define {$T, $T} @near_one($T %x) {
  %parts = call {$T, i32} @llvm.frexp($T %x)
  %mantissa = extractvalue {$T, i32} %parts, 0
  %exponent = extractvalue {$T, i32} %parts, 1
  %is_low = fcmp olt $T %mantissa, $sqrt_half
  %step = zext i1 %is_low to i32
  %m = call $T @llvm.ldexp($T %mantissa, i32 %step)
  %lowered = sub i32 %exponent, %step
  %e = sitofp i32 %lowered to $T
  %result = call {$T, $T} @pair($T %m, $T %e)
  ret {$T, $T} %result
}

; Where m is not a positive number, the hardware's logarithm is right in any type and base.
define float @or_special.float(float %usual, float %m) {
  %is_usual = call i1 @llvm.is.fpclass(float %m, i32 256)
  %special = call float @llvm.amdgcn.log(float %m)
  %result = select i1 %is_usual, float %usual, float %special
  ret float %result
}

define double @or_special.double(double %usual, double %m) {
  %narrow = fptrunc double %m to float
  %is_usual = call i1 @llvm.is.fpclass(float %narrow, i32 256)
  %log = call float @llvm.amdgcn.log(float %narrow)
  %special = fpext float %log to double
  %result = select i1 %is_usual, double %usual, double %special
  ret double %result
}

; With f = m - 1 and s = f / (m + 1), ln m is 2 atanh s. Since 2s is f - f * s, the largest term is exact.
define double @log_near_one(double %m) {
  %f = fsub double %m, 1.0
  %divisor = fadd double %m, 1.0
  %s = fdiv afn double %f, %divisor
  %z = fmul double %s, %s
  %series = call double @log_series(double %z)
  %factor = call double @less_multiple(double %f, double %z, double %series)
  %log = call double @less_multiple(double %f, double %s, double %factor)
  %result = call double @or_special.double(double %log, double %m)
  ret double %result
}

; ln m * factor + e * (high + low), where e * high is exact
define double @log_in_base(double %x, double %factor, double %high, double %low) {
  %parts = call {double, double} @near_one(double %x)
  %m = extractvalue {double, double} %parts, 0
  %e = extractvalue {double, double} %parts, 1
  %log = call double @log_near_one(double %m)
  %small = fmul double %e, %low
  %rest = call double @llvm.fma(double %log, double %factor, double %small)
  %result = call double @llvm.fma(double %e, double %high, double %rest)
  ret double %result
}

define double @log.double(double %x) {
  %result = call double @log_in_base(double %x, double 1.0, double $ln2_high, double $ln2_low)
  ret double %result
}

define double @log2.double(double %x) {
  %result = call double @log_in_base(double %x, double $log2_e, double 1.0, double 0.0)
  ret double %result
}

define double @log10.double(double %x) {
  %result = call double @log_in_base(double %x, double $log10_e, double $log10_2_high, double $log10_2_low)
  ret double %result
}

; ln x as a sum of two, with a dozen bits more than the type: 2s + 2/3 s^3 is kept with its rounding errors.
define {$T, $T} @long_log($T %x) {
  %parts = call {$T, $T} @near_one($T %x)
  %m = extractvalue {$T, $T} %parts, 0
  %e = extractvalue {$T, $T} %parts, 1
  %f = fsub $T %m, 1.0
  %divisor = fadd $T %m, 1.0
  %inverse = fdiv afn $T 1.0, %divisor
  %s = fmul $T %f, %inverse
  %twice = fadd $T %s, %s
  %gap = fsub $T %f, %twice
  %remainder = call $T @less_multiple($T %gap, $T %s, $T %f)
  %s_error = fmul $T %remainder, %inverse

  %z = fmul $T %s, %s
  %z_error = call $T @product_error($T %z, $T %s, $T %s)
  %cube = fmul $T %z, %s
  %cube_rounding = call $T @product_error($T %cube, $T %z, $T %s)
  %cube_error = call $T @llvm.fmuladd($T %z_error, $T %s, $T %cube_rounding)
  %term = fmul $T %cube, $two_thirds
  %term_rounding = call $T @product_error($T %term, $T %cube, $T $two_thirds)
  %term_error = call $T @llvm.fmuladd($T %cube_error, $T $two_thirds, $T %term_rounding)
  %half_slope = call $T @llvm.fmuladd($T %z, $T %z, $T %z)
  %slope = call $T @llvm.fmuladd($T %half_slope, $T 2.0, $T 2.0)
  %errors = call $T @llvm.fmuladd($T %s_error, $T %slope, $T %term_error)
  %series = call $T @long_log_series($T %z)
  %later = call $T @llvm.fmuladd($T %z, $T %series, $T $two_thirds_low)
  %tail = call $T @llvm.fmuladd($T %cube, $T %later, $T %errors)

  %log = fadd $T %twice, %term
  %log_error = call $T @ordered_sum_error($T %log, $T %twice, $T %term)
  %whole = fmul $T %e, $ln2_high
  %head = fadd $T %whole, %log
  %head_error = call $T @ordered_sum_error($T %head, $T %whole, $T %log)
  %sum_errors = fadd $T %log_error, %head_error
  %small = fadd $T %sum_errors, %tail
  %rest = call $T @llvm.fmuladd($T %e, $T $ln2_low, $T %small)
  %usual = fadd $T %head, %rest
  %low = call $T @ordered_sum_error($T %usual, $T %head, $T %rest)
  %high = call $T @or_special($T %usual, $T %m)
  %result = call {$T, $T} @pair($T %high, $T %low)
  ret {$T, $T} %result
}

; x^y for an x that is not negative, but for the cases that @pow answers with 1
define $T @power($T %x, $T %y) {
  %log = call {$T, $T} @long_log($T %x)
  %high = extractvalue {$T, $T} %log, 0
  %low = extractvalue {$T, $T} %log, 1
  %product = fmul $T %y, %high
  %rounding = call $T @product_error($T %product, $T %y, $T %high)
  %error = call $T @llvm.fmuladd($T %y, $T %low, $T %rounding)
  %head = call $T @bounded($T %product)
  %is_within = fcmp oeq $T %head, %product
  %tail = select i1 %is_within, $T %error, $T 0.0
  %n = call $T @nearest($T %head, $T $log2_e)
  %rest = call $T @less_ln2s($T %head, $T %n)
  %r = fadd $T %rest, %tail
  %result = call $T @scaled_exp($T %r, $T %n)
  ret $T %result
}

define float @power.fast(float %x, float %y) {
  %log = call float @llvm.log2(float %x)
  %product = fmul float %y, %log
  %result = call float @llvm.exp2(float %product)
  ret float %result
}

; Neither an operand nor a result that matters is a denormal float.
define float @power.half(float %x, float %y) {
  %log = call float @llvm.amdgcn.log(float %x)
  %product = fmul float %y, %log
  %result = call float @llvm.amdgcn.exp2(float %product)
  ret float %result
}

define $T @pow($T %x, $T %y) {
  %size = call $T @llvm.fabs($T %x)
  %usual = call $T @power($T %size, $T %y)
  %is_unit = fcmp oeq $T %size, 1.0
  %is_zeroth = fcmp oeq $T %y, 0.0
  %is_one = or i1 %is_unit, %is_zeroth
  %magnitude = select i1 %is_one, $T 1.0, $T %usual

  %whole = call $T @llvm.rint($T %y)
  %pairs = call $T @nearest($T %y, $T 0.5)
  %unpaired = call $T @less_multiple($T %y, $T %pairs, $T 2.0)
  %distance = call $T @llvm.fabs($T %unpaired)
  %is_odd = fcmp oeq $T %distance, 1.0
  %sign = select i1 %is_odd, $T %x, $T 0.0
  %signed = call $T @llvm.copysign($T %magnitude, $T %sign)

  %is_fraction = fcmp une $T %whole, %y
  %is_negative = call i1 @llvm.is.fpclass($T %x, i32 24)
  %is_complex = and i1 %is_fraction, %is_negative
  %result = select i1 %is_complex, $T 0x7FF8000000000000, $T %signed
  ret $T %result
}

; By squaring
define $T @powi($T %x, $N %n) {
entry:
  %count = call $N @llvm.abs($N %n, i1 false)
  br label %step
step:
  %bits = phi $N [%count, %entry], [%higher, %step]
  %base = phi $T [%x, %entry], [%square, %step]
  %before = phi $T [1.0, %entry], [%power, %step]
  %is_set = trunc $N %bits to i1
  %product = fmul $T %before, %base
  %power = select i1 %is_set, $T %product, $T %before
  %square = fmul $T %base, %base
  %higher = lshr $N %bits, 1
  %is_done = icmp eq $N %higher, 0
  br i1 %is_done, label %done, label %step
done:
  %inverse = fdiv $T 1.0, %power
  %is_negative = icmp slt $N %n, 0
  %result = select i1 %is_negative, $T %inverse, $T %power
  ret $T %result
}

; 1 / x, for an x that may be infinite. An estimate of a quotient needs finite operands.
define $T @small_inverse($T %x) {
  %finite = call $T @llvm.minnum($T %x, $T 0x43B0000000000000)
  %result = fdiv afn $T 1.0, %finite
  ret $T %result
}

; e^x / 2, which is finite for a little longer than e^x
define $T @half_exp($T %x) {
  %is_large = fcmp ogt $T %x, 64.0
  %shift = select i1 %is_large, $T 1.0, $T 0.0
  %factor = select i1 %is_large, $T $half_e, $T 0.5
  %lowered = fsub $T %x, %shift
  %power = call $T @exp($T %lowered)
  %result = fmul $T %power, %factor
  ret $T %result
}

define $T @cosh($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %rising = call $T @half_exp($T %size)
  %inverse = call $T @small_inverse($T %rising)
  %result = call $T @llvm.fmuladd($T %inverse, $T 0.25, $T %rising)
  ret $T %result
}

define $T @sinh($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %rising = call $T @half_exp($T %size)
  %inverse = call $T @small_inverse($T %rising)
  %far = call $T @llvm.fmuladd($T %inverse, $T -0.25, $T %rising)
  %z = fmul $T %x, %x
  %series = call $T @sinh_series($T %z)
  %near = call $T @odd($T %size, $T %z, $T %series)
  %is_near = fcmp olt $T %size, 1.0
  %magnitude = select i1 %is_near, $T %near, $T %far
  %result = call $T @llvm.copysign($T %magnitude, $T %x)
  ret $T %result
}

; 1 - 2 / (e^2x + 1), away from zero
define $T @tanh($T %x) {
  %size = call $T @llvm.fabs($T %x)
  %twice = fadd $T %size, %size
  %power = call $T @rough_exp($T %twice)
  %divisor = fadd $T %power, 1.0
  %inverse = call $T @small_inverse($T %divisor)
  %far = call $T @llvm.fmuladd($T %inverse, $T -2.0, $T 1.0)
  %z = fmul $T %x, %x
  %series = call $T @tanh_series($T %z)
  %near = call $T @odd($T %size, $T %z, $T %series)
  %is_near = fcmp ult $T %size, 0.625
  %magnitude = select i1 %is_near, $T %near, $T %far
  %result = call $T @llvm.copysign($T %magnitude, $T %x)
  ret $T %result
}

; Its error may grow with x, since tanh flattens faster.
define float @rough_exp.float(float %x) {
  %product = fmul float %x, $log2_e
  %result = call float @llvm.amdgcn.exp2(float %product)
  ret float %result
}

define double @rough_exp.double(double %x) {
  %result = call double @exp(double %x)
  ret double %result
}
