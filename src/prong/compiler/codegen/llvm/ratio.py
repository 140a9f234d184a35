"""`int / int` with one rounding: long division to 55 bits, with what is left over kept in the last of them."""

DEFINITION = """
define internal double @prong_ratio(i64 %a, i64 %b) cold noinline {
entry:
  %n = call i64 @llvm.abs.i64(i64 %a, i1 false)
  %d0 = call i64 @llvm.abs.i64(i64 %b, i1 false)
  %d = call i64 @llvm.umax.i64(i64 %d0, i64 1)
  %q0 = udiv i64 %n, %d
  %r0 = urem i64 %n, %d
  br label %head
head:
  %q = phi i64 [%q0, %entry], [%q1, %step]
  %r = phi i64 [%r0, %entry], [%r1, %step]
  %scale = phi double [1.0, %entry], [%half, %step]
  %inexact = icmp ne i64 %r, 0
  %short = icmp ult i64 %q, 36028797018963968
  %again = and i1 %inexact, %short
  br i1 %again, label %step, label %done
step:
  %twice = shl i64 %r, 1
  %bit = icmp uge i64 %twice, %d
  %less = sub i64 %twice, %d
  %r1 = select i1 %bit, i64 %less, i64 %twice
  %digit = zext i1 %bit to i64
  %shifted = shl i64 %q, 1
  %q1 = or i64 %shifted, %digit
  %half = fmul double %scale, 0.5
  br label %head
done:
  %sticky = zext i1 %inexact to i64
  %bits = or i64 %q, %sticky
  %rounded = uitofp i64 %bits to double
  %size = fmul double %rounded, %scale
  %signs = xor i64 %a, %b
  %negative = icmp slt i64 %signs, 0
  %negated = fneg double %size
  %result = select i1 %negative, double %negated, double %size
  ret double %result
}"""
DECLARATIONS = {
    "llvm.abs.i64": "declare i64 @llvm.abs.i64(i64, i1)",
    "llvm.umax.i64": "declare i64 @llvm.umax.i64(i64, i64)",
}
