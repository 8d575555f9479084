#include "linear/grouped/moments.h"

#include "linear/usable.h"
#include "stage/resolution.h"

typedef struct {
    const sf_comoments *moments;
    size_t order;
    const size_t *origins;
} part_view;

static size_t origin_of(part_view part, size_t column)
{
    return part.origins ? part.origins[column] : column;
}

static sf_double_double part_product(part_view part, size_t i, size_t j)
{
    const size_t a = origin_of(part, i), b = origin_of(part, j);
    if (a == SF_NOT_FOUND || b == SF_NOT_FOUND) return dd_of(0, 0);
    return part.moments->entries[sf_product_place(part.order, a, b)];
}

static sf_double_double mean_gap(const sf_comoments *moments, part_view part, size_t column)
{
    const size_t origin = origin_of(part, column);
    return dd_minus(origin == SF_NOT_FOUND ? dd_of(0, 0) : part.moments->entries[origin],
                    moments->entries[column]);
}

/* By the formulas of Chan, Golub and LeVeque. */
void sf_comoments_add(sf_comoments *moments, size_t order, const sf_comoments *part,
                      size_t part_order, const size_t *origins)
{
    const part_view view = {part, part_order, origins};
    const bool was_empty = moments->used == 0;
    moments->used = (int64_t)((uint64_t)moments->used + (uint64_t)part->used);
    moments->dropped = (int64_t)((uint64_t)moments->dropped + (uint64_t)part->dropped);
    if (part->used == 0) return;

    const sf_double_double weight = dd_add(moments->weight, part->weight);
    const sf_double_double share = was_empty ? dd_of(1, 0) : dd_divide(part->weight, weight);
    const sf_double_double between = dd_multiply(moments->weight, share);
    sf_double_double *product = moments->entries + order;
    for (size_t i = 0; i < order; i++) {
        const sf_double_double pull = dd_multiply(between, mean_gap(moments, view, i));
        for (size_t j = 0; j <= i; j++, product++)
            *product = dd_add(dd_add(*product, part_product(view, i, j)),
                              dd_multiply(pull, mean_gap(moments, view, j)));
    }
    for (size_t i = 0; i < order; i++)
        moments->entries[i] =
            dd_add(moments->entries[i], dd_multiply(share, mean_gap(moments, view, i)));
    moments->weight = weight;
    moments->log_weights = dd_add(moments->log_weights, part->log_weights);
    moments->noise = fmax(moments->noise, part->noise);
    /* Rows whose weights cancel have no mean for their products to be about. */
    if (part->weight.high == 0 || weight.high == 0) moments->noise = INFINITY;
    moments->may_be_rounded |= part->may_be_rounded;
}

sf_reason sf_comoments_fault(const sf_comoments *moments, size_t order, size_t definite,
                             size_t *culprit)
{
    if (moments->used <= 0) return SF_TOO_FEW_ROWS;
    if (moments->weight.high <= 0) return SF_INDEFINITE;
    if (isinf(moments->noise)) return SF_TOO_FEW_DIGITS;
    for (size_t c = 0; c < order; c++) {
        const double mean = sf_group_mean(moments, c);
        const double square = sf_group_square(moments, order, c);
        const double variance = fabs(square) / moments->weight.high;
        const bool is_blurred =
            moments->may_be_rounded && moments->used > 1 && sf_rounding_blurs(fabs(mean), variance);
        const sf_reason reason = square < 0 && c < definite ? SF_INDEFINITE
                                 : !isfinite(variance) || sf_is_tiny(mean, variance + mean * mean)
                                     ? SF_EXTREME_VALUES
                                 : is_blurred ? SF_ROUNDED_INTEGERS
                                              : SF_NO_REASON;
        if (reason == SF_NO_REASON) continue;
        *culprit = c;
        return reason;
    }
    return SF_NO_REASON;
}
