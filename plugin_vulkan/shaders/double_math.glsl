// GLSL has no exponential or logarithm of a double.

// ln 2 in two parts. The first is short, so that its product with any exponent is exact.
const double kLn2High = 0.69314718036912381649017333984375LF;
const double kLn2Low = 1.9082149292705878161e-10LF;
const double kLog2E = 1.4426950408889634074LF;
const double kSqrtHalf = 0.70710678118654752440LF;

// e^x = 2^k e^r, where |r| <= ln(2) / 2 needs Taylor's series to the 13th power.
double Exp(double x) {
  if (isnan(x)) return x;
  if (x > 710) return TN_INFINITY;
  if (x < -746) return 0;

  const double k = roundEven(x * kLog2E);
  precise double r = x - k * kLn2High - k * kLn2Low;
  double series = 1;
  [[unroll]] for (int n = 13; n > 0; --n) { series = 1 + series * r * (1.0LF / n); }

  // In two steps, since ldexp is undefined where it would overflow.
  const int first = int(k) / 2;
  precise double result = ldexp(series, first) * ldexp(1.0LF, int(k) - first);
  return result;
}

// For a positive, finite x = 2^k m with m near 1: ln m = 2 atanh(s), where s = (m - 1) / (m + 1).
double Log(double x) {
  int k;
  double m = frexp(x, k);
  if (m < kSqrtHalf) {
    m *= 2;
    --k;
  }
  const double s = (m - 1) / (m + 1);
  double series = 0;
  [[unroll]] for (int n = 21; n > 0; n -= 2) { series = 1.0LF / n + series * (s * s); }
  precise double result = k * kLn2High + (2 * s * series + k * kLn2Low);
  return result;
}

// The relative error is about 2e-16 times the logarithm of the result.
double PowOfPositive(double x, double power) { return Exp(power * Log(x)); }
