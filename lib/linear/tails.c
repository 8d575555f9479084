#include "linear/tails.h"

#include <math.h>

#include "model/linear/likelihood.h"

/* Up to so many degrees of freedom, Student's tail is first tried as a finite sum. That cancels,
 * and so is kept only above the second. */
enum { MOST_SUMMED_FREEDOM = 128 };
static const double least_summed_tail = 1e-3;

/* log Γ(x) less Stirling's leading terms, for x ≥ 20. */
static double stirling_rest(double x)
{
    const double z = 1 / (x * x);
    return (1.0 / 12 - z * (1.0 / 360 - z * (1.0 / 1260 - z / 1680))) / x;
}

/* With billions of rows, two of the three log Γ would cancel; their difference is taken by hand. */
static double log_beta(double a, double b)
{
    const double small = fmin(a, b), large = fmax(a, b), sum = a + b;
    if (large < 20) return sf_log_gamma(a) + sf_log_gamma(b) - sf_log_gamma(sum);
    return sf_log_gamma(small) + small - small * log(sum) - (large - 0.5) * log1p(small / large) +
           stirling_rest(large) - stirling_rest(sum);
}

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The regularised incomplete beta function at x = odds / (1 + odds), by its continued fraction
 * (DLMF 8.17.22) and Lentz's method. It converges quickly for x below about a / (a + b). */
static double incomplete_beta(double a, double b, double odds)
{
    const double x = odds / (1 + odds);
    double value = 1, above = 1, below = 0;
    for (int n = 1; n < 1000000; n++) {
        const double m = floor(n / 2.0);
        const double term =
            (n % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + n - 1) * (a + n));
        below = 1 / away_from_zero(1 + term * below);
        above = away_from_zero(1 + term / above);
        value *= above * below;
        if (n % 2 && fabs(above * below - 1) < 1e-15) break;
    }
    return exp(-a * log1p(1 / odds) - b * log1p(odds) - log_beta(a, b)) / (a * value);
}

/* P(|T| > t) for t² = odds·freedom, by Abramowitz and Stegun 26.7.3 and 26.7.4. */
static double summed_student_tail(double odds, int freedom)
{
    const double cosine_square = 1 / (1 + odds);
    double sum = freedom > 1, term = 1;
    for (int k = 2 + freedom % 2; k < freedom; k += 2) sum += term *= (k - 1.0) / k * cosine_square;
    if (freedom % 2 == 0) return 1 - sqrt(odds * cosine_square) * sum;
    return 1 - M_2_PI * (atan(sqrt(odds)) + sqrt(odds) * cosine_square * sum);
}

double sf_f_tail(double f, double first, double second)
{
    if (!(f >= 0 && first > 0 && second > 0)) return NAN;
    const double a = second / 2, b = first / 2, odds = f * first / second;
    if (odds == 0 || isinf(odds)) return odds == 0;
    if (first == 1 && second <= MOST_SUMMED_FREEDOM && second == floor(second)) {
        const double tail = summed_student_tail(odds, (int)second);
        if (tail >= least_summed_tail) return tail;
    }
    return odds > (b + 1) / (a + 1) ? incomplete_beta(a, b, 1 / odds)
                                    : 1 - incomplete_beta(b, a, odds);
}
