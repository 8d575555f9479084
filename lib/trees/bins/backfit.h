/* An additive model of some response of the training rows, with an effect for each level of each
 * factor. It is fitted by backfitting, and each effect is shrunk as in a one-way analysis of
 * variance with random effects. Sums are in fixed point, so the layout changes no bit. */
#ifndef SF_TREES_BINS_BACKFIT_H
#define SF_TREES_BINS_BACKFIT_H

#include "trees/shards.h"

/* A column of bins, or the levels of a crowded feature. */
typedef struct {
    size_t column, digits; /* its first column in a shard, and how many it takes */
    size_t count;          /* of its levels, of which 0 is for missing values */
    double *effects;       /* [count] */
    double *errors;        /* [count] the deviation of the true effect about that */
    double *weights;       /* [count] of the rows that were fitted to */
    bool is_significant;   /* else its effects are 0 */
    bool has_outlier;      /* some level stands out by itself */
} sf_level_factor;

/* Not collective. */
sf_level_factor sf_level_factor_create(size_t column, size_t digits, size_t count);
void sf_level_factor_free(sf_level_factor *factor);

static inline size_t sf_level_factor_at(const sf_level_factor *factor, const sf_shard *shard,
                                        size_t r)
{
    _Static_assert(SF_LEVEL_BYTES == 3, "these are all the digits");
    const uint8_t *digit = sf_shard_column(shard, factor->column) + r;
    return factor->digits == 1 ? *digit
                               : *digit | (size_t)digit[shard->stride] << 8 |
                                     (size_t)digit[2 * shard->stride] << 16;
}

/* The arrays hold this rank's training rows, shard after shard. */
typedef struct {
    const sf_team *team;
    const sf_shard_list *shards;
    size_t *starts; /* [shards + 1] */
    int64_t total;  /* the rows of all ranks */
    double *weights, *residuals;
    uint8_t *parts;
} sf_backfit_rows;

enum { SF_NO_PART = UINT8_MAX };

/* Collective. Fits the factors to the residuals of the rows that are not in the part `left_out`,
 * and subtracts their effects from all residuals. With SF_NO_PART it tests which factors are
 * significant; otherwise it keeps to the last test. */
void sf_backfit(const sf_backfit_rows *rows, sf_level_factor *factors, size_t count,
                uint8_t left_out);

/* Collective. The same for all rows, in the order of what each factor explains alone. A weak one
 * that came first would take a part of a strong one's effect, and need many sweeps to give it back.
 */
void sf_backfit_strongest_first(const sf_backfit_rows *rows, sf_level_factor *factors,
                                size_t count);

/* Not collective. Adds a factor's effects to the residuals again. */
void sf_backfit_undo(const sf_backfit_rows *rows, const sf_level_factor *factor);

/* Collective. Replaces each residual by its distance from the mean of those not `left_out`. */
void sf_backfit_take_distances(const sf_backfit_rows *rows, uint8_t left_out);

/* Collective. The standard error of the variance of the residuals, which are lost. It is at most a
 * tenth of that variance, since one outlier would make it as large as the whole. */
double sf_backfit_variance_error(const sf_backfit_rows *rows);

/* Not collective. The variance of a factor's effects over the rows. */
double sf_level_factor_variance(const sf_level_factor *factor);

/* Not collective. What a fit takes for a while, beside the factors. */
double sf_backfit_bytes(size_t most_levels, size_t threads);

#endif
