#ifndef SF_KERNELS_GENERIC_ELEMENTWISE_H
#define SF_KERNELS_GENERIC_ELEMENTWISE_H

#include "kernels/generic/trigonometry.h"

/* From the remainder of |a| / |b| to Python's a % b. */
SF_SPECIALISED double signed_modulo(double a, double b, double remainder)
{
    const double opposed = remainder == 0 ? 0 : fabs(b) - remainder;
    return copysign(copysign(1, a) == copysign(1, b) ? remainder : opposed, b);
}

/* Exact for a quotient below 2⁵². Rounding can make that one too large, but never too small. */
SF_SPECIALISED double short_remainder(double a, double b)
{
    const double remainder = fma(-floor(a / b), b, a);
    return remainder + (remainder < 0 ? b : 0);
}

/* Exact unless is_hard. Two steps reach past every 64-bit integer. */
SF_SPECIALISED double modulo(double a, double b)
{
    const double reduced = short_remainder(fabs(a), fabs(b) * 0x1p50);
    return signed_modulo(a, b, short_remainder(reduced, fabs(b)));
}

/* Halves go to the even neighbour. */
SF_SPECIALISED double narrowed(double x, double epsilon)
{
    const uint64_t unit = sf_bits_of(1 + epsilon) - sf_bits_of(1), bits = sf_bits_of(x);
    const uint64_t odd = (0 - (bits & unit)) >> 63;
    return isnan(x) ? x : sf_double_of((bits + unit / 2 - 1 + odd) & ~(unit - 1));
}

SF_SPECIALISED double unless_missing(double a, double b, double result)
{
    return isunordered(a, b) ? NAN : result;
}

/* `decisive` if either condition is. Otherwise they are equal, or one is missing. */
SF_SPECIALISED double connective(double a, double b, double decisive)
{
    const double unless_b = a == decisive ? a : unless_missing(a, b, a);
    return b == decisive ? b : unless_b;
}

SF_SPECIALISED double apply(sf_operation operation, double a, double b, double c)
{
    switch (operation) {
    case SF_OP_COPY: return isnan(a) ? NAN : a;
    case SF_OP_NEGATE: return -a;
    case SF_OP_ABS: return fabs(a);
    case SF_OP_FLOOR: return floor(a);
    case SF_OP_CEIL: return ceil(a);
    case SF_OP_ROUND: return rint(a);
    case SF_OP_SQRT: return sqrt(a);
    case SF_OP_EXP: return exponential(a, 0);
    case SF_OP_LOG: return natural_logarithm(a);
    case SF_OP_LOG10: return decimal_logarithm(a);
    case SF_OP_LOG1P: return logarithm_of_one_plus(a);
    case SF_OP_SIN:
    case SF_OP_COS:
    case SF_OP_TAN: return circular(operation, a, reduce_angle(a));
    case SF_OP_NOT: return 1 - a;
    case SF_OP_MISSING: return isnan(a) ? 1 : 0;
    case SF_OP_ADD: return a + b;
    case SF_OP_SUBTRACT: return a - b;
    case SF_OP_MULTIPLY: return a * b;
    case SF_OP_DIVIDE: return a / b;
    case SF_OP_MODULO: return modulo(a, b);
    case SF_OP_POWER: return power(a, b);
    case SF_OP_ATAN2: return arctangent(a, b);
    case SF_OP_HYPOT: return hypotenuse(a, b);
    case SF_OP_MIN: return unless_missing(a, b, b < a ? b : a);
    case SF_OP_MAX: return unless_missing(a, b, b > a ? b : a);
    case SF_OP_NARROW: return narrowed(a, b);
    case SF_OP_LESS: return unless_missing(a, b, a < b ? 1 : 0);
    case SF_OP_LESS_EQUAL: return unless_missing(a, b, a <= b ? 1 : 0);
    case SF_OP_EQUAL: return unless_missing(a, b, a == b ? 1 : 0);
    case SF_OP_NOT_EQUAL: return unless_missing(a, b, a != b ? 1 : 0);
    case SF_OP_AND: return connective(a, b, 0);
    case SF_OP_OR: return connective(a, b, 1);
    case SF_OP_FILL: return isnan(a) ? b : a;
    default: return a == 1 ? b : c;
    }
}

SF_SPECIALISED bool is_circular(sf_operation operation)
{
    return operation >= SF_OP_SIN && operation <= SF_OP_TAN;
}

/* Whether `apply` is wrong for these rare operands, which take code with branches. */
SF_SPECIALISED bool is_hard(sf_operation operation, double a, double b)
{
    if (operation == SF_OP_MODULO) return (fabs(a) > fabs(b) * 0x1p100) | (fabs(b) > 0x1p900);
    return is_circular(operation) && fabs(a) >= SF_HUGE_ANGLE;
}

static inline double apply_hard(sf_operation operation, double a, double b)
{
    if (!isfinite(a)) return NAN;
    if (is_circular(operation)) return circular(operation, a, reduce_huge_angle(a));
    return signed_modulo(a, b, fmod(fabs(a), fabs(b))); /* fmod is exact in every C library */
}

SF_SPECIALISED bool may_fail(sf_operation operation)
{
    return (operation >= SF_OP_SQRT && operation <= SF_OP_TAN && operation != SF_OP_EXP) ||
           (operation >= SF_OP_ADD && operation <= SF_OP_POWER);
}

/* The bits of the size of a result from two numbers, or else 0. Sizes sort as their bits do, and
 * NaN after them all, so the greatest of these tells of both events. */
SF_SPECIALISED int64_t size_bits(double a, double b, double result)
{
    return isunordered(a, b) ? 0 : (int64_t)sf_bits_of(fabs(result));
}

SF_SPECIALISED unsigned events_of(sf_operation operation, int64_t greatest, const double *result,
                                  size_t padded)
{
    const bool may_grow =
        operation >= SF_OP_ADD && operation <= SF_OP_MODULO && operation != SF_OP_DIVIDE;
    const double size = sf_double_of((uint64_t)greatest);
    if (!isnan(size)) return may_grow && size >= 0x1p53 ? SF_MADE_LARGE : 0;
    bool is_large = false;
    for (size_t r = 0; may_grow && r < padded; r++) is_large |= fabs(result[r]) >= 0x1p53;
    return SF_MADE_NAN | (is_large ? SF_MADE_LARGE : 0);
}

SF_SPECIALISED unsigned apply_to_rows(sf_operation operation, const double *a, const double *b,
                                      const double *c, size_t padded, double *restrict result)
{
    int64_t greatest = 0;
    uint64_t hard = 0;
    if (operation < SF_OP_ADD) b = a;
    for (size_t r = 0; r < padded; r++) {
        result[r] = apply(operation, a[r], b[r], c[r]);
        const int64_t size = may_fail(operation) ? size_bits(a[r], b[r], result[r]) : 0;
        greatest = size > greatest ? size : greatest;
        hard |= is_hard(operation, a[r], b[r]) ? UINT64_MAX : 0;
    }
    if (hard) greatest = 0;
    for (size_t r = 0; hard && r < padded; r++) {
        if (is_hard(operation, a[r], b[r])) result[r] = apply_hard(operation, a[r], b[r]);
        const int64_t size = size_bits(a[r], b[r], result[r]);
        greatest = size > greatest ? size : greatest;
    }
    return events_of(operation, greatest, result, padded);
}

static inline unsigned generic_elementwise(sf_operation operation, const double *a, const double *b,
                                           const double *c, size_t padded, double *restrict result)
{
    switch (operation) {
    case SF_OP_COPY: return apply_to_rows(SF_OP_COPY, a, b, c, padded, result);
    case SF_OP_NEGATE: return apply_to_rows(SF_OP_NEGATE, a, b, c, padded, result);
    case SF_OP_ABS: return apply_to_rows(SF_OP_ABS, a, b, c, padded, result);
    case SF_OP_FLOOR: return apply_to_rows(SF_OP_FLOOR, a, b, c, padded, result);
    case SF_OP_CEIL: return apply_to_rows(SF_OP_CEIL, a, b, c, padded, result);
    case SF_OP_ROUND: return apply_to_rows(SF_OP_ROUND, a, b, c, padded, result);
    case SF_OP_SQRT: return apply_to_rows(SF_OP_SQRT, a, b, c, padded, result);
    case SF_OP_EXP: return apply_to_rows(SF_OP_EXP, a, b, c, padded, result);
    case SF_OP_LOG: return apply_to_rows(SF_OP_LOG, a, b, c, padded, result);
    case SF_OP_LOG10: return apply_to_rows(SF_OP_LOG10, a, b, c, padded, result);
    case SF_OP_LOG1P: return apply_to_rows(SF_OP_LOG1P, a, b, c, padded, result);
    case SF_OP_SIN: return apply_to_rows(SF_OP_SIN, a, b, c, padded, result);
    case SF_OP_COS: return apply_to_rows(SF_OP_COS, a, b, c, padded, result);
    case SF_OP_TAN: return apply_to_rows(SF_OP_TAN, a, b, c, padded, result);
    case SF_OP_NOT: return apply_to_rows(SF_OP_NOT, a, b, c, padded, result);
    case SF_OP_MISSING: return apply_to_rows(SF_OP_MISSING, a, b, c, padded, result);
    case SF_OP_ADD: return apply_to_rows(SF_OP_ADD, a, b, c, padded, result);
    case SF_OP_SUBTRACT: return apply_to_rows(SF_OP_SUBTRACT, a, b, c, padded, result);
    case SF_OP_MULTIPLY: return apply_to_rows(SF_OP_MULTIPLY, a, b, c, padded, result);
    case SF_OP_DIVIDE: return apply_to_rows(SF_OP_DIVIDE, a, b, c, padded, result);
    case SF_OP_MODULO: return apply_to_rows(SF_OP_MODULO, a, b, c, padded, result);
    case SF_OP_POWER: return apply_to_rows(SF_OP_POWER, a, b, c, padded, result);
    case SF_OP_ATAN2: return apply_to_rows(SF_OP_ATAN2, a, b, c, padded, result);
    case SF_OP_HYPOT: return apply_to_rows(SF_OP_HYPOT, a, b, c, padded, result);
    case SF_OP_MIN: return apply_to_rows(SF_OP_MIN, a, b, c, padded, result);
    case SF_OP_MAX: return apply_to_rows(SF_OP_MAX, a, b, c, padded, result);
    case SF_OP_NARROW: return apply_to_rows(SF_OP_NARROW, a, b, c, padded, result);
    case SF_OP_LESS: return apply_to_rows(SF_OP_LESS, a, b, c, padded, result);
    case SF_OP_LESS_EQUAL: return apply_to_rows(SF_OP_LESS_EQUAL, a, b, c, padded, result);
    case SF_OP_EQUAL: return apply_to_rows(SF_OP_EQUAL, a, b, c, padded, result);
    case SF_OP_NOT_EQUAL: return apply_to_rows(SF_OP_NOT_EQUAL, a, b, c, padded, result);
    case SF_OP_AND: return apply_to_rows(SF_OP_AND, a, b, c, padded, result);
    case SF_OP_OR: return apply_to_rows(SF_OP_OR, a, b, c, padded, result);
    case SF_OP_FILL: return apply_to_rows(SF_OP_FILL, a, b, c, padded, result);
    case SF_OP_IF: return apply_to_rows(SF_OP_IF, a, b, c, padded, result);
    case SF_OPERATION_COUNT: break;
    }
    return 0;
}

#endif
