#include "linear/inference.h"

#include <math.h>

#include "linear/tails.h"

static const double normal_critical = 1.959963984540054, outside = 0.05;

static double two_sided_tail(double t, double freedom)
{
    if (isnan(t)) return NAN;
    return isinf(freedom) ? erfc(fabs(t) * M_SQRT1_2) : sf_f_tail(t * t, 1, freedom);
}

/* Abramowitz and Stegun 26.7.5, which is exact for many degrees of freedom. */
static double expand_critical(double freedom)
{
    const double z = normal_critical, s = z * z;
    const double first = (s + 1) / 4, second = ((5 * s + 16) * s + 3) / 96,
                 third = (((3 * s + 19) * s + 17) * s - 15) / 384,
                 fourth = ((((79 * s + 776) * s + 1482) * s - 1920) * s - 945) / 92160;
    return z * (1 + (first + (second + (third + fourth / freedom) / freedom) / freedom) / freedom);
}

sf_student sf_student_with(double freedom)
{
    if (!(freedom > 0)) return (sf_student){NAN, NAN};
    double t = expand_critical(freedom);
    if (freedom > 1000) return (sf_student){freedom, t};
    /* The secant method, on logarithms, in which the tail is nearly straight. */
    double last_t = 1.01 * t, last_miss = log(two_sided_tail(last_t, freedom) / outside);
    for (int step = 0; step < 20 && fabs(t - last_t) > 1e-11 * t; step++) {
        const double miss = log(two_sided_tail(t, freedom) / outside);
        const double next = t * pow(last_t / t, miss / (miss - last_miss));
        last_t = t;
        last_miss = miss;
        t = next;
    }
    return (sf_student){freedom, t};
}

double sf_std_error(double dispersion, double inverse)
{
    return inverse > 0 ? sqrt(dispersion) * sqrt(inverse) : NAN;
}

sf_coefficient_test sf_test_coefficient(double estimate, double std_error, sf_student student)
{
    const double t = estimate / std_error, reach = student.critical * std_error;
    return (sf_coefficient_test){std_error, t, two_sided_tail(t, student.freedom), estimate - reach,
                                 estimate + reach};
}
