#include "core/wide.h"

#include <math.h>

#include "core/bits.h"

enum { MAX_PARTS = 2 * SF_WIDE_DIGITS, CARRY_DIGITS = 2 };

#define DIGIT_MASK UINT64_C(0xffffffff)

sf_wide sf_wide_of_parts(const int64_t *parts, int count, int top)
{
    int32_t digits[CARRY_DIGITS + MAX_PARTS];
    int64_t carry = 0;
    int end = CARRY_DIGITS + count;
    for (int i = end - 1; i >= 0; i--) {
        const int64_t part = i < CARRY_DIGITS ? 0 : parts[i - CARRY_DIGITS];
        const int64_t low = (int64_t)((uint64_t)part & DIGIT_MASK) + carry;
        digits[i] = (int32_t)low;
        carry = (part >> SF_DIGIT_BITS) + ((low - digits[i]) >> SF_DIGIT_BITS);
    }
    int first = 0;
    while (first < end && digits[first] == 0) first++;
    if (end > first + SF_WIDE_DIGITS) end = first + SF_WIDE_DIGITS;
    while (end > first && digits[end - 1] == 0) end--;

    sf_wide result = {.count = end - first, .top = top + CARRY_DIGITS - first};
    for (int i = first; i < end; i++) result.digit[i - first] = digits[i];
    return result;
}

sf_wide sf_wide_scaled(double value, int exponent)
{
    const sf_parts parts = sf_parts_of(value, exponent);
    return sf_wide_of_parts(parts.part, 3, parts.top);
}

sf_wide sf_wide_of(double value)
{
    return sf_wide_scaled(value, 0);
}

sf_wide sf_wide_of_integer(int64_t value)
{
    return sf_wide_of_parts(&value, 1, 0);
}

static sf_wide add_signed(const sf_wide *a, const sf_wide *b, int64_t sign)
{
    if (b->count == 0) return *a;
    const int top = a->count > 0 && a->top > b->top ? a->top : b->top;
    const sf_wide *terms[] = {a, b};
    int64_t parts[MAX_PARTS] = {0};
    int count = 0;
    for (int t = 0; t < 2; t++) {
        const int offset = top - terms[t]->top;
        for (int i = 0; i < terms[t]->count && offset + i < MAX_PARTS; i++) {
            parts[offset + i] += (t ? sign : 1) * terms[t]->digit[i];
            if (count <= offset + i) count = offset + i + 1;
        }
    }
    return sf_wide_of_parts(parts, count, top);
}

sf_wide sf_wide_add(sf_wide a, sf_wide b)
{
    return add_signed(&a, &b, 1);
}

sf_wide sf_wide_subtract(sf_wide a, sf_wide b)
{
    return add_signed(&a, &b, -1);
}

/* `parts` is [a->count + b->count]. */
static void add_digit_products(const sf_wide *a, const sf_wide *b, int64_t *parts)
{
    for (int i = 0; i < a->count; i++) {
        int64_t low = 0;
        for (int j = 0; j < b->count; j++) {
            const int64_t product = (int64_t)a->digit[i] * b->digit[j];
            parts[i + j] += (product >> SF_DIGIT_BITS) + low;
            low = (int64_t)((uint64_t)product & DIGIT_MASK);
        }
        parts[i + b->count] += low;
    }
}

sf_wide sf_wide_multiply(sf_wide a, sf_wide b)
{
    int64_t parts[MAX_PARTS] = {0};
    add_digit_products(&a, &b, parts);
    return sf_wide_of_parts(parts, a.count + b.count, a.top + b.top + 1);
}

void sf_wide_add_product(sf_wide *sum, const sf_wide *a, const sf_wide *b)
{
    if (a->count == 0 || b->count == 0) return;
    const int own_top = a->top + b->top + 1, top = sum->top > own_top ? sum->top : own_top;
    const int own_end = top - own_top + a->count + b->count, sum_end = top - sum->top + sum->count;
    const int count = own_end > sum_end ? own_end : sum_end;
    if (count > SF_WIDE_DIGITS) {
        *sum = sf_wide_add(*sum, sf_wide_multiply(*a, *b));
        return;
    }
    int64_t parts[SF_WIDE_DIGITS] = {0};
    for (int i = 0; i < sum->count; i++) parts[top - sum->top + i] = sum->digit[i];
    add_digit_products(a, b, parts + top - own_top);
    *sum = sf_wide_of_parts(parts, count, top);
}

/* a / 2^(32·top), rounded. Digits past `count` are zero. */
static double leading(const sf_wide *a)
{
    const double first = a->digit[0], second = a->digit[1] * 0x1p-32, sum = first + second;
    const double lost = second - (sum - first);
    return sum + (lost + (a->digit[2] * 0x1p-64 + a->digit[3] * 0x1p-96));
}

double sf_wide_value(sf_wide a)
{
    return ldexp(leading(&a), SF_DIGIT_BITS * a.top);
}

/* a / b, less the powers in their tops. A second step removes the error of the first. */
static double leading_ratio(sf_wide a, sf_wide b)
{
    if (b.count == 0) return NAN;
    a.top = b.top = 0;
    const double estimate = leading(&a) / leading(&b);
    const sf_wide remainder = sf_wide_subtract(a, sf_wide_multiply(sf_wide_of(estimate), b));
    return estimate + sf_wide_value(remainder) / leading(&b);
}

double sf_wide_ratio(sf_wide a, sf_wide b)
{
    return ldexp(leading_ratio(a, b), SF_DIGIT_BITS * (a.top - b.top));
}

double sf_wide_root_ratio(sf_wide a, sf_wide b)
{
    return ldexp(sqrt(leading_ratio(a, b)), SF_DIGIT_BITS / 2 * (a.top - b.top));
}

int sf_wide_exponent(sf_wide a)
{
    int exponent;
    frexp(leading(&a), &exponent);
    return a.count ? exponent + SF_DIGIT_BITS * a.top : 0;
}
