/* The hot loops, on plain arrays. Every set gives the same bits, but for `gram`.
 *
 * A set starts as the C of generic/, compiled for its instruction set; hand-written kernels then
 * replace some entries. A `padded` count is a multiple of SF_LANES. */
#ifndef SF_KERNELS_KERNELS_H
#define SF_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

enum {
    SF_LANES = 8,        /* a floating-point sum keeps this many partial sums, on every set */
    SF_GRAM_BLOCK = 4,   /* columns of a Gram panel come in multiples of this */
    SF_MAX_BINS = 256,   /* a bin fits a byte; bin 0 is for missing values */
    SF_BIN_STRIDE = 260, /* between features' histograms; 256 would alias in the cache */
    SF_SLAB_WIDTH = 32,  /* the most features in one call of `histogram` */
    SF_LOOKAHEAD = 24    /* rows that `histogram` fetches ahead */
};

/* Of the values that are not NaN; power[k] is Σ(x − shift)^(k + 1). */
typedef struct {
    double count, zeros, min, max, magnitude_sum, power[4];
} sf_moments;

/* Stands for high + low. */
typedef struct {
    double high, low;
} sf_double_double;

/* A row's gradient and hessian, each times a power of two that keeps it in a float's range. */
typedef struct {
    float g, h;
} sf_gradient;

/* Gradients and hessians in fixed point, so that their sums are exact. */
typedef struct {
    int64_t g, h;
} sf_pair;

/* A factor for each of the two. */
typedef struct {
    double g, h;
} sf_scale;

/* Σ weight·loss, and Σ|g| and Σh of the scaled gradients. */
typedef struct {
    double loss, g, h;
} sf_loss_sums;

typedef struct {
    uint32_t words[SF_MAX_BINS / 32];
} sf_bin_set;

typedef struct {
    sf_scale unit; /* what 1 in an sf_pair stands for */
    double l1, l2, min_child_weight;
} sf_split_rules;

/* A row whose bin is in `goes_left` moves to node `left`, any other to `left` + 1. A leaf sends
 * every bin to itself. */
typedef struct {
    uint32_t feature, left;
    sf_bin_set goes_left;
} sf_branch;

/* columns[c][r] = element c of row r, for rows that are `row_bytes` apart and of any alignment. */
typedef void sf_transpose_kernel(const char *rows, size_t row_bytes, size_t row_count,
                                 size_t column_count, double *columns, size_t column_stride);

/* Without `weights`, every row weighs 1. */
typedef sf_loss_sums sf_gradient_kernel(const double *margins, const double *targets,
                                        const double *weights, size_t count, sf_scale scale,
                                        sf_gradient *gradients);

typedef enum { SF_LOSS_SQUARED, SF_LOSS_LOGISTIC, SF_LOSS_COUNT } sf_loss;

typedef struct {
    const char *name;

    sf_transpose_kernel *transpose_f64, *transpose_f32;

    /* Σ of a hash of (values[r], keys[r]). All NaNs hash alike. */
    uint64_t (*digest)(const double *values, const uint64_t *keys, size_t count);

    sf_moments (*moments)(const double *values, size_t padded, double shift);

    /* largest[r] = max(largest[r], |values[r]|), with NaN counted as infinity. */
    void (*track_largest)(const double *values, size_t padded, double *largest);

    /* out[r] = (values[r] − shift)·factors[r], and 0 wherever the factor is. */
    void (*centre)(const double *values, const double *factors, size_t padded, double shift,
                   double *out);

    /* gram[i·columns + j] += panel column i · panel column j, for j ≤ i and some j just above. */
    void (*gram)(const double *panel, size_t stride, size_t padded, size_t columns, double *gram);

    /* high[r] + low[r] += values[r]·factor, with twice a double's precision. */
    void (*add_multiple)(const double *values, double factor, size_t padded, double *high,
                         double *low);

    /* Σ values[r]·(high[r] + low[r]), likewise. */
    sf_double_double (*long_dot)(const double *values, const double *high, const double *low,
                                 size_t padded);

    /* bins[r] = 1 + the number of cuts ≤ values[r], or 0 for NaN. `cuts` is [SF_MAX_BINS]: at most
     * SF_MAX_BINS − 2 in rising order, then NaN. */
    void (*bin)(const double *values, size_t padded, const double *cuts, uint8_t *bins);

    sf_gradient_kernel *gradients[SF_LOSS_COUNT];

    /* Prepares rows for `histogram`: rows[i] = slab + indices[i]·row_bytes, and pairs[i] =
     * gradients[i]·scale, truncated. */
    void (*stage_rows)(const uint8_t *slab, size_t row_bytes, const uint16_t *indices,
                       const sf_gradient *gradients, size_t count, sf_scale scale,
                       const uint8_t **rows, sf_pair *pairs);

    /* bins[f·SF_BIN_STRIDE + rows[i][f]] += pairs[i] for f < width. `rows` has SF_LOOKAHEAD more
     * entries, of any value. `pairs` and `bins` are aligned to 16 bytes. */
    void (*histogram)(const uint8_t *const *rows, const sf_pair *pairs, size_t count, size_t width,
                      sf_pair *bins);

    /* Tries `start` + bins[0 .. k) on the left and the rest of `total` on the right, for every
     * k < count. Returns the highest sum of the two sides' scores, or 0 if the rules allow none,
     * and sets `*best` to the first k that reaches it. */
    double (*scan_splits)(const sf_pair *bins, size_t count, sf_pair start, sf_pair total,
                          const sf_split_rules *rules, size_t *best);

    /* Moves the rows whose column[index] is in `goes_left` to the front, keeping their order, and
     * returns how many they are. The spares hold count + 16 items. */
    size_t (*partition)(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                        uint16_t *indices, sf_gradient *gradients, uint16_t *spare_indices,
                        sf_gradient *spare_gradients);

    /* margins[index] += values[0] if column[index] is in `goes_left`, and else values[1]. */
    void (*settle)(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                   const uint16_t *indices, const double values[2], double *margins);

    /* margins[r] += the value of the leaf that row r reaches. `columns` is [features][stride]. */
    void (*walk)(const sf_branch *branches, const double *values, size_t depth,
                 const uint8_t *columns, size_t stride, size_t count, double *margins);
} sf_kernels;

/* The set called `name`, or for null or "" the best that this CPU runs. */
sf_status sf_kernels_select(const char *name, sf_kernels *kernels, sf_error *error);

static inline bool sf_bin_set_has(const sf_bin_set *set, size_t bin)
{
    return set->words[bin / 32] >> (bin % 32) & 1;
}

static inline void sf_bin_set_add(sf_bin_set *set, size_t bin)
{
    set->words[bin / 32] |= UINT32_C(1) << (bin % 32);
}

static inline sf_pair sf_pair_add(sf_pair a, sf_pair b)
{
    return (sf_pair){a.g + b.g, a.h + b.h};
}

static inline sf_pair sf_pair_subtract(sf_pair a, sf_pair b)
{
    return (sf_pair){a.g - b.g, a.h - b.h};
}

#endif
