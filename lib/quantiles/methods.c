#include "quantiles/methods.h"

#include <math.h>

#include "core/memory.h"

/* Hyndman and Fan's plotting positions. The order of the operations is NumPy's. */
static double plotting_place(double n, double p, double alpha, double beta)
{
    return n * p + (alpha + p * (1 - alpha - beta)) - 1;
}

static double inverted_cdf(double n, double p)
{
    return ceil(n * p - 1);
}

static double averaged_inverted_cdf(double n, double p)
{
    const double place = n * p - 1;
    return place == ceil(place) ? place + 0.5 : ceil(place);
}

/* A tie goes to the even order statistic, counted from 1. */
static double closest_observation(double n, double p)
{
    const double place = n * p - 1 - 0.5;
    return fmod(place, 2) == 1 ? place : floor(place) + 1;
}

static double interpolated_inverted_cdf(double n, double p)
{
    return plotting_place(n, p, 0, 1);
}

static double hazen(double n, double p)
{
    return plotting_place(n, p, 0.5, 0.5);
}

static double weibull(double n, double p)
{
    return plotting_place(n, p, 0, 0);
}

static double linear(double n, double p)
{
    return (n - 1) * p;
}

static double median_unbiased(double n, double p)
{
    return plotting_place(n, p, 1.0 / 3, 1.0 / 3);
}

static double normal_unbiased(double n, double p)
{
    return plotting_place(n, p, 3.0 / 8, 3.0 / 8);
}

static double lower(double n, double p)
{
    return floor(linear(n, p));
}

static double higher(double n, double p)
{
    return ceil(linear(n, p));
}

static double midpoint(double n, double p)
{
    return (lower(n, p) + higher(n, p)) / 2;
}

static double nearest(double n, double p)
{
    return nearbyint(linear(n, p));
}

static const struct {
    const char *name;
    double (*place)(double n, double p);
} methods[] = {
    [SF_METHOD_INVERTED_CDF] = {"inverted_cdf", inverted_cdf},
    {"averaged_inverted_cdf", averaged_inverted_cdf},
    {"closest_observation", closest_observation},
    {"interpolated_inverted_cdf", interpolated_inverted_cdf},
    {"hazen", hazen},
    {"weibull", weibull},
    {"linear", linear},
    {"median_unbiased", median_unbiased},
    {"normal_unbiased", normal_unbiased},
    {"lower", lower},
    {"higher", higher},
    {"midpoint", midpoint},
    {"nearest", nearest},
};

const char *sf_method_name(size_t method)
{
    return method < SF_COUNT(methods) ? methods[method].name : NULL;
}

double sf_method_place(size_t method, double count, double probability)
{
    const double place = methods[method].place(count, probability);
    return place > 0 ? fmin(place, count - 1) : 0;
}
