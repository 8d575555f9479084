#include "stats/grouped/moments.h"

static sf_double_double dd_subtract(sf_double_double a, sf_double_double b)
{
    const sf_double_double high = two_sum(a.high, -b.high), low = two_sum(a.low, -b.low);
    const sf_double_double rough = two_sum(high.high, high.low + low.high);
    return two_sum(rough.high, rough.low + low.low);
}

/* Right even if nearly all digits cancel, as dd_add is not. */
static sf_double_double dd_sum(sf_double_double a, sf_double_double b)
{
    return dd_subtract(a, dd_scale(b, -1));
}

static bool is_finite(const sf_group_moments *self)
{
    return !isinf(self->min) && !isinf(self->max);
}

static sf_double_double mean_of(const sf_group_moments *self)
{
    const sf_double_double mean = dd_divide(self->sum, self->weight);
    return fast_two_sum(mean.high, mean.low);
}

/* Negative weights may put the mean outside the values, or leave none. */
static bool has_mean_inside(const sf_group_moments *self)
{
    const int exponent = sf_group_moments_exponent(self);
    const double mean = self->sum.high / self->weight.high;
    return mean >= sf_scaled(self->min, -exponent) - 0x1p-50 &&
           mean <= sf_scaled(self->max, -exponent) + 0x1p-50;
}

/* What `central` is about. */
static sf_double_double centre_of(const sf_group_moments *self)
{
    if (has_mean_inside(self)) return mean_of(self);
    return dd_of(sf_scaled(self->min, -sf_group_moments_exponent(self)), 0);
}

/* From sums[k] = Σw·xᵏ to Σw·(x + step)ᵏ, by synthetic division. */
static void move_origin(sf_double_double sums[SF_POWERS + 1], sf_double_double step)
{
    for (size_t first = 1; first <= SF_POWERS; first++)
        for (size_t k = SF_POWERS; k >= first; k--)
            sums[k] = dd_add(sums[k], dd_multiply(step, sums[k - 1]));
}

/* Fills sums[k] = Σw·(x − centre)ᵏ, and returns the centre. */
static sf_double_double get_sums(const sf_group_moments *self, sf_double_double sums[SF_POWERS + 1])
{
    const sf_double_double centre = centre_of(self);
    sums[0] = self->weight;
    sums[1] = has_mean_inside(self) ? dd_of(0, 0)
                                    : dd_subtract(self->sum, dd_multiply(centre, self->weight));
    memcpy(sums + 2, self->central, sizeof self->central);
    return centre;
}

void sf_group_moments_set_sums(sf_group_moments *moments, sf_double_double origin,
                               const sf_double_double sums[SF_POWERS + 1])
{
    moments->weight = sums[0];
    moments->sum = dd_sum(dd_multiply(origin, sums[0]), sums[1]);
    const double step = -sums[1].high / sums[0].high, first = sums[1].high, second = sums[2].high;
    const bool has_mean = has_mean_inside(moments);
    if (has_mean && fabs(step * first) <= 0x1p-10 * second) { /* doubles hold so small a change */
        const double third = sums[3].high;
        moments->central[0] = dd_add(sums[2], dd_of(step * first, 0));
        moments->central[1] = dd_add(sums[3], dd_of(step * (3 * second + 2 * step * first), 0));
        moments->central[2] =
            dd_add(sums[4], dd_of(step * (4 * third + step * (6 * second + 3 * step * first)), 0));
        return;
    }
    sf_double_double moved[SF_POWERS + 1];
    memcpy(moved, sums, sizeof moved);
    move_origin(moved, has_mean ? dd_scale(dd_divide(sums[1], sums[0]), -1)
                                : dd_subtract(origin, centre_of(moments)));
    memcpy(moments->central, moved + 2, sizeof moments->central);
}

void sf_group_moments_set_constant(sf_group_moments *moments, sf_double_double weight)
{
    const double value = sf_scaled(moments->min, -sf_group_moments_exponent(moments));
    moments->weight = weight;
    moments->sum = dd_multiply(weight, dd_of(value, 0));
    moments->magnitude = dd_scale(moments->sum, value < 0 ? -1 : 1);
}

/* Adds the sums of a part, about the centre of all. */
static void add_central(sf_group_moments *all, sf_double_double centre,
                        const sf_group_moments *part)
{
    const int shift = sf_group_moments_exponent(part) - sf_group_moments_exponent(all);
    sf_double_double sums[SF_POWERS + 1];
    const sf_double_double own = sf_dd_scaled(get_sums(part, sums), shift);
    for (int k = 1; k <= SF_POWERS; k++) sums[k] = sf_dd_scaled(sums[k], k * shift);
    /* A step that is only the rounding of two means must not make equal values differ. */
    const sf_double_double step = dd_subtract(own, centre);
    if (all->min < all->max || fabs(step.high) > 0x1p-100) move_origin(sums, step);
    for (size_t k = 2; k <= SF_POWERS; k++)
        all->central[k - 2] = dd_sum(all->central[k - 2], sums[k]);
}

void sf_group_moments_merge(sf_group_moments *into, const sf_group_moments *from)
{
    const sf_group_moments parts[] = {*into, *from};
    const int64_t missing = (int64_t)((uint64_t)into->missing + (uint64_t)from->missing);
    if (into->count == 0 || from->count == 0) {
        *into = parts[into->count == 0];
        into->missing = missing;
        return;
    }
    *into = (sf_group_moments){.count = (int64_t)((uint64_t)into->count + (uint64_t)from->count),
                               .missing = missing,
                               .zeros = (int64_t)((uint64_t)into->zeros + (uint64_t)from->zeros),
                               .min = fmin(into->min, from->min),
                               .max = fmax(into->max, from->max),
                               .weight = dd_sum(into->weight, from->weight)};
    if (!is_finite(into)) return;
    for (const sf_group_moments *part = parts; part < parts + 2; part++) {
        const int shift = sf_group_moments_exponent(part) - sf_group_moments_exponent(into);
        into->sum = dd_sum(into->sum, sf_dd_scaled(part->sum, shift));
        into->magnitude = dd_sum(into->magnitude, sf_dd_scaled(part->magnitude, shift));
    }
    const sf_double_double centre = centre_of(into);
    add_central(into, centre, &parts[0]);
    add_central(into, centre, &parts[1]);
}

/* Sets what describes a cell whose values are finite. */
static void put_about_mean(const sf_group_moments *moments, sf_moment_block *block, size_t i)
{
    sf_double_double sums[SF_POWERS + 1];
    const sf_double_double centre = get_sums(moments, sums);
    block->squares[i] =
        dd_value(sums[2]) + centre.high * (dd_value(moments->sum) + dd_value(sums[1]));
    const sf_double_double mean = sums[1].high == 0 ? centre : mean_of(moments);
    if (sums[1].high != 0) move_origin(sums, dd_subtract(centre, mean));
    const bool has_mean = moments->weight.high != 0;
    block->mean[i] = has_mean ? mean.high : NAN;
    for (size_t k = 2; k <= SF_POWERS; k++)
        block->about_mean[k - 2][i] = has_mean ? dd_value(sums[k]) : NAN;
}

void sf_group_moments_put(const sf_group_moments *moments, sf_moment_block *block, size_t i)
{
    block->count[i] = moments->count;
    block->missing[i] = moments->missing;
    block->zeros[i] = moments->zeros;
    block->min[i] = moments->min;
    block->max[i] = moments->max;
    block->weight[0][i] = moments->weight.high;
    block->weight[1][i] = moments->weight.low;
    block->sum[0][i] = moments->sum.high;
    block->sum[1][i] = moments->sum.low;
    block->magnitude[i] = dd_value(moments->magnitude);
    for (size_t k = 0; k < SF_POWERS - 1; k++) block->central[k][i] = dd_value(moments->central[k]);
    if (moments->count > 0 && is_finite(moments)) put_about_mean(moments, block, i);
}

/* Without weights it ends before the last member. */
typedef struct {
    int64_t count, missing, zeros;
    double min, max, magnitude, central[SF_POWERS - 1];
    sf_double_double sum, weight;
} kept_moments;

size_t sf_group_moments_kept_words(bool weighted)
{
    return (weighted ? sizeof(kept_moments) : offsetof(kept_moments, weight)) / sizeof(double);
}

void sf_group_moments_keep(const sf_moment_block *block, size_t i, bool weighted, void *kept)
{
    kept_moments *own = kept;
    own->count = block->count[i];
    own->missing = block->missing[i];
    own->zeros = block->zeros[i];
    own->min = block->min[i];
    own->max = block->max[i];
    own->magnitude = block->magnitude[i];
    for (size_t k = 0; k < SF_POWERS - 1; k++) own->central[k] = block->central[k][i];
    own->sum = dd_of(block->sum[0][i], block->sum[1][i]);
    if (weighted) own->weight = dd_of(block->weight[0][i], block->weight[1][i]);
}

sf_group_moments sf_group_moments_recall(const void *kept, bool weighted)
{
    kept_moments own;
    memcpy(&own, kept, sf_group_moments_kept_words(weighted) * sizeof(double));
    sf_group_moments moments = {.count = own.count,
                                .missing = own.missing,
                                .zeros = own.zeros,
                                .min = own.min,
                                .max = own.max,
                                .weight = weighted ? own.weight : dd_of((double)own.count, 0),
                                .sum = own.sum,
                                .magnitude = dd_of(own.magnitude, 0)};
    for (size_t k = 0; k < SF_POWERS - 1; k++) moments.central[k] = dd_of(own.central[k], 0);
    return moments;
}
