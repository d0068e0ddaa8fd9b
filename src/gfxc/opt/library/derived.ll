; Written by tools/derive_coefficients.py.

define float @sin_series.half(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3F80CD5B60000000, float 0xBFC554FCA0000000)
  ret float %p0
}

define float @cos_series.half(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0xBF567D9AC0000000, float 0x3FA55528E0000000)
  ret float %p0
}

define float @asin_series.half(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3FAE320E20000000, float 0x3FB2D58E20000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0x3FC555FD80000000)
  ret float %p1
}

define float @atan_series.half(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3F85AA4500000000, float 0xBFA6F8BA40000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0x3FB7A08380000000)
  %p2 = call float @llvm.fmuladd(float %x, float %p1, float 0xBFC1C97B80000000)
  %p3 = call float @llvm.fmuladd(float %x, float %p2, float 0x3FC98F4B60000000)
  %p4 = call float @llvm.fmuladd(float %x, float %p3, float 0xBFD5554340000000)
  ret float %p4
}

define float @sinh_series.half(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3F817A5DC0000000, float 0x3FC5548260000000)
  ret float %p0
}

define float @tanh_series.half(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0xBFA6138460000000, float 0x3FC0DF7EA0000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0xBFD554CCE0000000)
  ret float %p1
}

$ln2.float = 0x3FE62E4300000000
$ln10.float = 0x40026BB1C0000000
$log2_e.float = 0x3FF7154760000000
$log2_10.float = 0x400A934F00000000
$log10_e.float = 0x3FDBCB7B20000000
$half_e.float = 0x3FF5BF0A80000000
$sqrt_half.float = 0x3FE6A09E60000000
$pi.float = 0x400921FB60000000
$two_over_pi.float = 0x3FE45F3060000000
$near_limit.float = 0x4100000000000000
$ln2_high.float = 0x3FE62E4000000000
$ln2_low.float = 0x3EB7F7D1C0000000
$log10_2_high.float = 0x3FD3442000000000
$log10_2_low.float = 0xBEC95EC100000000
$two_thirds.float = 0x3FE5555560000000
$two_thirds_low.float = 0xBE55555560000000
$half_pi.float = 0x3FF921FB60000000
$half_pi_low.float = 0xBE6777A5C0000000
$half_pi_lowest.float = 0xBCDEE59DA0000000
$half_pi_as_double.float = 0x3FF921FB54442D18
$remainder_step.float = 20

define float @exp_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3F56D119A0000000, float 0x3F8120C000000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0x3FA5555180000000)
  %p2 = call float @llvm.fmuladd(float %x, float %p1, float 0x3FC5554DC0000000)
  %p3 = call float @llvm.fmuladd(float %x, float %p2, float 0x3FE0000000000000)
  ret float %p3
}

define float @long_log_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3FCD806B40000000, float 0x3FD247A320000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0x3FD9999A40000000)
  ret float %p1
}

define float @sin_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0xBF29A73B60000000, float 0x3F8110B840000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0xBFC5555520000000)
  ret float %p1
}

define float @cos_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3EF9B93AE0000000, float 0xBF56C12500000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0x3FA5555540000000)
  ret float %p1
}

define float @asin_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3FA37FE160000000, float 0x3F9B311D20000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0x3FA70A6BC0000000)
  %p2 = call float @llvm.fmuladd(float %x, float %p1, float 0x3FB3327320000000)
  %p3 = call float @llvm.fmuladd(float %x, float %p2, float 0x3FC55555E0000000)
  ret float %p3
}

define float @atan_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0xBF638DE560000000, float 0x3F8BA9F660000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0xBFA25DC120000000)
  %p2 = call float @llvm.fmuladd(float %x, float %p1, float 0x3FB0001C60000000)
  %p3 = call float @llvm.fmuladd(float %x, float %p2, float 0xBFB6295F80000000)
  %p4 = call float @llvm.fmuladd(float %x, float %p3, float 0x3FBC3F1680000000)
  %p5 = call float @llvm.fmuladd(float %x, float %p4, float 0xBFC246CD20000000)
  %p6 = call float @llvm.fmuladd(float %x, float %p5, float 0x3FC99983C0000000)
  %p7 = call float @llvm.fmuladd(float %x, float %p6, float 0xBFD5555540000000)
  ret float %p7
}

define float @sinh_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0x3EC78A70E0000000, float 0x3F2A009000000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0x3F811111E0000000)
  %p2 = call float @llvm.fmuladd(float %x, float %p1, float 0x3FC5555560000000)
  ret float %p2
}

define float @tanh_series.float(float %x) {
  %p0 = call float @llvm.fmuladd(float %x, float 0xBF78F8DE40000000, float 0x3F958048E0000000)
  %p1 = call float @llvm.fmuladd(float %x, float %p0, float 0xBFAB9258A0000000)
  %p2 = call float @llvm.fmuladd(float %x, float %p1, float 0x3FC110E1C0000000)
  %p3 = call float @llvm.fmuladd(float %x, float %p2, float 0xBFD5555520000000)
  ret float %p3
}

$ln2.double = 0x3FE62E42FEFA39EF
$ln10.double = 0x40026BB1BBB55516
$log2_e.double = 0x3FF71547652B82FE
$log2_10.double = 0x400A934F0979A371
$log10_e.double = 0x3FDBCB7B1526E50E
$half_e.double = 0x3FF5BF0A8B145769
$sqrt_half.double = 0x3FE6A09E667F3BCD
$pi.double = 0x400921FB54442D18
$two_over_pi.double = 0x3FE45F306DC9C883
$near_limit.double = 0x41D0000000000000
$ln2_high.double = 0x3FE62E42FEFA4000
$ln2_low.double = 0xBD48432A1B0E2634
$log10_2_high.double = 0x3FD34413509F8000
$log10_2_low.double = 0xBD380433B83B532A
$two_thirds.double = 0x3FE5555555555555
$two_thirds_low.double = 0x3C85555555555555
$half_pi.double = 0x3FF921FB54442D18
$half_pi_low.double = 0x3C91A62633145C07
$half_pi_lowest.double = 0xB91F1976B7ED8FBC
$half_pi_as_double.double = 0x3FF921FB54442D18
$remainder_step.double = 49

define double @exp_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0x3E5AF3924BE99A57, double 0x3E92891E963AB1F9)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0x3EC71DE0D7A972EF)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0x3EFA019B8B8F8697)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0x3F2A01A01A7D176D)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0x3F56C16C178A18C1)
  %p5 = call double @llvm.fmuladd(double %x, double %p4, double 0x3F811111111109A2)
  %p6 = call double @llvm.fmuladd(double %x, double %p5, double 0x3FA5555555553D2B)
  %p7 = call double @llvm.fmuladd(double %x, double %p6, double 0x3FC5555555555556)
  %p8 = call double @llvm.fmuladd(double %x, double %p7, double 0x3FE0000000000001)
  ret double %p8
}

define double @log_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0x3FC2B584AAE78A57, double 0x3FC39FE606542DDE)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0x3FC7462B4AB2EF6B)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0x3FCC71C62E5800A1)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0x3FD2492492DF148D)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0x3FD99999999952E2)
  %p5 = call double @llvm.fmuladd(double %x, double %p4, double 0x3FE5555555555558)
  ret double %p5
}

define double @long_log_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0x3FC0877E906B72D3, double 0x3FC1018BB6AF787E)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0x3FC3B18B888C578F)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0x3FC745D09F1D2E07)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0x3FCC71C71D7E5CBB)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0x3FD249249248E53B)
  %p5 = call double @llvm.fmuladd(double %x, double %p4, double 0x3FD999999999999E)
  ret double %p5
}

define double @sin_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0x3DE5DD8DA8D0632C, double 0xBE5AE5F7B15CD9F6)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0x3EC71DE3707FC816)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0xBF2A01A019E122B8)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0x3F811111111109C2)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0xBFC5555555555554)
  ret double %p4
}

define double @cos_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0xBDA904B576D7E75A, double 0x3E21EEB20E0EC369)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0xBE927E4F9D081BC2)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0x3EFA01A019F15E29)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0xBF56C16C16C1686F)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0x3FA5555555555555)
  ret double %p4
}

define double @asin_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0x3F9D72B2BC8155F8, double 0xBF8E6AAA8A0A04CC)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0x3F91D189408314EE)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0x3F765A9C4DFCF8B2)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0x3F852420B04B37BE)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0x3F8782651CAA6547)
  %p5 = call double @llvm.fmuladd(double %x, double %p4, double 0x3F8C9CF07674736A)
  %p6 = call double @llvm.fmuladd(double %x, double %p5, double 0x3F91C4D35CF95421)
  %p7 = call double @llvm.fmuladd(double %x, double %p6, double 0x3F96E8BB1C8209A2)
  %p8 = call double @llvm.fmuladd(double %x, double %p7, double 0x3F9F1C71C1DB0623)
  %p9 = call double @llvm.fmuladd(double %x, double %p8, double 0x3FA6DB6DB6E31F13)
  %p10 = call double @llvm.fmuladd(double %x, double %p9, double 0x3FB3333333332ECA)
  %p11 = call double @llvm.fmuladd(double %x, double %p10, double 0x3FC5555555555556)
  ret double %p11
}

define double @atan_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0x3EF2F07811F9F6E9, double 0xBF2A359B96A4EEE4)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0x3F51325B2F8964BE)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0xBF6CA3677DB66678)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0x3F8123BAEDB61ABD)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0xBF8FD0E4DE8FED90)
  %p5 = call double @llvm.fmuladd(double %x, double %p4, double 0x3F9843F4BCA23369)
  %p6 = call double @llvm.fmuladd(double %x, double %p5, double 0xBFA00390504E9F2F)
  %p7 = call double @llvm.fmuladd(double %x, double %p6, double 0x3FA3328700BB8169)
  %p8 = call double @llvm.fmuladd(double %x, double %p7, double 0xBFA5D02278205CC7)
  %p9 = call double @llvm.fmuladd(double %x, double %p8, double 0x3FA841DCF603A209)
  %p10 = call double @llvm.fmuladd(double %x, double %p9, double 0xBFAAEBBB1647A168)
  %p11 = call double @llvm.fmuladd(double %x, double %p10, double 0x3FAE1D0239D392A6)
  %p12 = call double @llvm.fmuladd(double %x, double %p11, double 0xBFB110FFF599E4D2)
  %p13 = call double @llvm.fmuladd(double %x, double %p12, double 0x3FB3B1399D1DCDC7)
  %p14 = call double @llvm.fmuladd(double %x, double %p13, double 0xBFB745D15EE35819)
  %p15 = call double @llvm.fmuladd(double %x, double %p14, double 0x3FBC71C71BB00A6C)
  %p16 = call double @llvm.fmuladd(double %x, double %p15, double 0xBFC24924924753EC)
  %p17 = call double @llvm.fmuladd(double %x, double %p16, double 0x3FC9999999999620)
  %p18 = call double @llvm.fmuladd(double %x, double %p17, double 0xBFD5555555555555)
  ret double %p18
}

define double @sinh_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0x3D6B41232CF9950F, double 0x3DE611CB330C1FE8)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0x3E5AE6460FAE3728)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0x3EC71DE3A4E14F40)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0x3F2A01A01A01EE70)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0x3F811111111110FD)
  %p5 = call double @llvm.fmuladd(double %x, double %p4, double 0x3FC5555555555555)
  ret double %p5
}

define double @tanh_series.double(double %x) {
  %p0 = call double @llvm.fmuladd(double %x, double 0xBEF21522C06D082A, double 0x3F14DDD5FB800F82)
  %p1 = call double @llvm.fmuladd(double %x, double %p0, double 0xBF2E3F90249802DB)
  %p2 = call double @llvm.fmuladd(double %x, double %p1, double 0x3F433FC7F7473D21)
  %p3 = call double @llvm.fmuladd(double %x, double %p2, double 0xBF57D80275A99754)
  %p4 = call double @llvm.fmuladd(double %x, double %p3, double 0x3F6D6D17FAAC7499)
  %p5 = call double @llvm.fmuladd(double %x, double %p4, double 0xBF8226E29216080B)
  %p6 = call double @llvm.fmuladd(double %x, double %p5, double 0x3F9664F4836FFB5E)
  %p7 = call double @llvm.fmuladd(double %x, double %p6, double 0xBFABA1BA1B92A52C)
  %p8 = call double @llvm.fmuladd(double %x, double %p7, double 0x3FC11111111107AC)
  %p9 = call double @llvm.fmuladd(double %x, double %p8, double 0xBFD5555555555553)
  ret double %p9
}
