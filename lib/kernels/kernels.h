/* The hot loops, on plain arrays. Every set gives the same bits, but for `gram` and the screens
 * of cuts.
 *
 * A set starts as the C of generic/, compiled for its instruction set; hand-written kernels then
 * replace some entries. A `padded` count is a multiple of SF_LANES. */
#ifndef SF_KERNELS_KERNELS_H
#define SF_KERNELS_KERNELS_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"
#include "kernels/cell_types.h"
#include "kernels/classes.h"
#include "kernels/csv_types.h"
#include "kernels/family_types.h"
#include "kernels/first_cut.h"
#include "kernels/group_types.h"
#include "kernels/limb_types.h"
#include "kernels/operations.h"
#include "kernels/product_types.h"
#include "kernels/sampling.h"
#include "kernels/storage.h"
#include "kernels/tree_types.h"
#include "kernels/walk_types.h"

enum {
    SF_LANES = 8,        /* a floating-point sum keeps this many partial sums, on every set */
    SF_GRAM_BLOCK = 4,   /* columns of a Gram panel come in multiples of this */
    SF_PANEL = 24,       /* rows of a Cholesky factor that lie together */
    SF_BIN_STRIDE = 264, /* between features' histograms; 256 would alias in the cache */
    SF_SLAB_WIDTH = 32,  /* the most features whose bins lie together in a row */
    SF_PASS_WIDTH = 16,  /* the most lanes in one call of a histogram kernel */
    SF_ROWS_AHEAD = 96,  /* that those fetch, which covers the latency of memory */
    SF_LOOKAHEAD = 32,   /* rows that `add_digits` fetches ahead */
    SF_CUT_GROUP = 8     /* cuts that `screen_cuts` judges together */
};

/* Of the values that are not NaN and have a weight w above 0. The sums are Σw·|x|,
 * Σw·(x − shift)^(k + 1) and Σw. */
typedef struct {
    double count, zeros, min, max, magnitude_sum, power[4], weight;
} sf_moments;

/* Stands for high + low. */
typedef struct {
    double high, low;
} sf_double_double;

/* Lets a value through if bit (key >> shift) % holes of `open` is set, for its sf_key_of, or if
 * that is one of the `band_keys` from `band` on. `holes` is a power of two, and at least
 * SF_FEWEST_HOLES. */
enum { SF_FEWEST_HOLES = 1024 };
typedef struct {
    uint64_t *open, holes;
    int shift;
    uint64_t band, band_keys;
} sf_sieve;

/* A value's fine bin is its sign, the last 6 bits of its exponent and the first 7 of its fraction;
 * or SF_FINE_BINS for 0, subnormal numbers, NaN and the infinities. */
enum { SF_FINE_SHIFT = 45, SF_FINE_BINS = 1 << 14 };

static inline uint64_t sf_fine_bin_of(double value)
{
    const uint64_t bits = sf_bits_of(value), half = SF_FINE_BINS / 2;
    return (fabs(value) >= DBL_MIN) & (fabs(value) <= DBL_MAX)
               ? bits >> 63 << 13 | (bits >> SF_FINE_SHIFT & (half - 1))
               : SF_FINE_BINS;
}

/* Some rows for an objective. Without `weights`, every row weighs 1. */
typedef struct {
    sf_loss loss;
    double parameter; /* see losses.h */
    size_t count, outputs, stride;
    const double *margins; /* [outputs][stride] */
    const double *targets, *weights;
    const double *alphas; /* [outputs] for several quantiles, and else null */
} sf_scored_rows;

/* Row r is known to a sample as first_row + draws[r], or without `draws` as first_row + r. */
typedef struct {
    sf_gradient *gradients;
    size_t count;
    int64_t first_row;
    const uint16_t *draws;
} sf_gradient_rows;

/* What a bin of a slab holds: a packed word, an sf_pair, or a packed word for each of several
 * trees. The value is its size in words, to which such bins are aligned. */
typedef enum { SF_PACKED_BINS = 1, SF_WIDE_BINS = 2, SF_JOINT_BINS = 4 } sf_bin_form;

/* Rows gathered for a histogram: where each one's bins are, and what it adds to them. `rows` has
 * SF_ROWS_AHEAD more entries, of any value. */
typedef struct {
    const uint8_t **rows;
    uint64_t *words; /* [count][form], aligned like the bins */
} sf_staged_rows;

/* The bins of a slab: a histogram for each byte of a row, or lane, and one for each feature that
 * has no lane of its own; then bins that take waste, and one for the total.
 *
 * After its lanes a row may have two or more slots of 16 bits, each the number of a bin. If the
 * first is SF_SLOT_ESCAPE + a and the second b, then a·2¹⁶ + b bytes further on stand a count and
 * so many slots, to be used instead. */
enum {
    SF_FIRST_WASTE_BIN = SF_SLAB_WIDTH * 3 / 2 * SF_BIN_STRIDE,
    SF_TOTAL_BIN = SF_FIRST_WASTE_BIN + SF_MAX_BINS,
    SF_SLAB_BINS = SF_FIRST_WASTE_BIN + SF_BIN_STRIDE,
    SF_SLOT_ESCAPE = 1 << 15
};

/* Ways to cut a node in two: the k-th has running[k] − offset on its left. */
typedef struct {
    const sf_pair *running;
    size_t count;
    sf_pair offset;
} sf_cuts;

/* The same in packed words. */
typedef struct {
    const uint64_t *running;
    size_t count;
    uint64_t offset;
    unsigned g_shift;
} sf_packed_cuts;

/* A test without division that rules out most cuts; see kernels/screen.h. From the left sums, let
 * a = h·h_scale + h_base, p = a·(1 − a) and d = g·g_scale − a·slope. A cut passes if
 * p ≥ least_balance and d² ≥ p·bar − SF_SCREEN_SLACK. */
typedef struct {
    float g_scale, h_scale, h_base, slope, least_balance, bar;
} sf_cut_screen;

#define SF_SCREEN_SLACK 0x1p-18F

/* Where every hessian is 1, a word need only count the rows, which leaves the gradient more bits.
 */
enum { SF_COUNTED_G_BITS = 30, SF_COUNTED_G_SHIFT = SF_INDEX_BITS + 1 };

/* Of a word that has its gradient from bit `g_shift` on. */
static inline sf_pair sf_word_unpack(uint64_t word, unsigned g_shift)
{
    return (sf_pair){(int64_t)word >> g_shift, (int64_t)(word & ((UINT64_C(1) << g_shift) - 1))};
}

typedef struct {
    const char *name;

    /* to.values[c][r] = the number c of row r, and to.digests[c] = the `digest` of that column. */
    void (*transpose)(sf_row_major from, sf_column_major to);

    /* From float16 to float32, at any alignment. As in HDF5, a NaN gets every bit but its sign. */
    void (*widen_halves)(const char *halves, size_t count, char *singles);

    /* result[r] = operation(a[r], b[r], c[r]). Operands that it does not take repeat `a`, and none
     * is `result`. Returns SF_MADE_NAN and SF_MADE_LARGE, if they hold for any row. */
    unsigned (*elementwise)(sf_operation operation, const double *a, const double *b,
                            const double *c, size_t padded, double *result);

    /* For a filter. The first sets a bit of `mask`, [padded / SF_LANES], for each row whose
     * condition is 1, lists those rows, and counts them. The second gathers their values. Both may
     * write to all `padded` places. */
    size_t (*choose)(const double *conditions, size_t padded, uint8_t *mask, uint16_t *rows);
    void (*compress)(const double *values, const uint8_t *mask, size_t padded, double *chosen);

    /* keys[r] = sf_random(0, first + r). */
    void (*row_keys)(uint64_t first, size_t count, uint64_t *keys);

    /* Σ of a hash of (values[r], keys[r]). All NaNs hash alike. */
    uint64_t (*digest)(const double *values, const uint64_t *keys, size_t count);

    sf_moments (*moments)(const double *values, size_t padded, double shift);
    sf_moments (*weighted_moments)(const double *values, const double *weights, size_t padded,
                                   double shift);

    /* Adds the rows from `from` to their groups' `parts`, and counts them in `terms`. It stops at a
     * row whose group has SF_STRIP_TERMS already, and returns that row, or else the count. */
    size_t (*grouped_moments)(const sf_strip_rows *rows, size_t from, sf_strip_sums *parts,
                              uint16_t *terms);

    /* Grouped statistics in fixed point. The first reads the terms' arrays to their ends, and the
     * others work on all cells of a block. */
    void (*add_limbs)(const sf_limb_terms *terms);
    void (*settle_limbs)(const sf_limb_block *cells, sf_moment_block *moments);
    void (*describe_cells)(const sf_moment_block *moments, sf_figure_block *figures);

    /* keys[r] = sf_key_of(values[r]). buckets[r] is 0 for −∞ and 1 + (key >> shift) for a finite
     * value; the two buckets after those are for +∞ and NaN. */
    void (*bucket_keys)(const double *values, size_t count, int shift, uint64_t *keys,
                        uint64_t *buckets);

    /* buckets[r] has the bits of the sf_first_cut_bucket of values[r], or of `cut.buckets` for NaN.
     */
    void (*cut_buckets)(const double *values, size_t count, sf_first_cut cut, double *buckets);

    /* Adds 1 to counts[sf_fine_bin_of(values[r])]. */
    void (*count_fine_bins)(const double *values, size_t count, uint32_t *counts);

    /* Lists the rows that pass, in order, and returns how many. `rows` is [count]. */
    size_t (*sift)(const double *values, size_t count, sf_sieve sieve, uint32_t *rows);

    /* bins[r] = how many of the edges (first + i)·width, for i from 0 to `inner`, are ≤ values[r];
     * inner + 2 for NaN. `width` is a normal power of two, and `first` whole and within ±2⁵². */
    void (*even_bins)(const double *values, size_t count, double first, double width, int32_t inner,
                      int32_t *bins);

    /* buckets[r] = the bucket of values[r]. Sets a bit of `mask`, as `choose` does, for each value
     * in a marked slot. */
    sf_min_max (*find_classes)(const double *values, size_t padded, const sf_classes *classes,
                               int32_t *buckets, uint8_t *mask);

    /* places[r] = how many of the edges i·((high − low) / bins) + low, for i below `bins`, and of
     * `high`, are ≤ values[r]; 0 for NaN. A bin is at least 2⁻⁴⁸ of either end, and normal. */
    void (*regular_bins)(const double *values, size_t count, double low, double high, double bins,
                         int32_t *places);

    /* indices[r] = indices[r]·extent + places[r]; or −1 if it was so, or values[r] is NaN. */
    void (*index_cells)(const double *values, const int32_t *places, size_t count, int32_t extent,
                        int32_t *indices);

    sf_size_range (*size_range)(const double *values, size_t count);

    /* Adds the digits of each row's weight to its cell, and returns whether some word has then been
     * full. `indices` has SF_LOOKAHEAD more entries. Weights and their squares are 0 or normal. */
    bool (*add_digits)(sf_weighted_cells cells, const int32_t *indices, const double *weights,
                       size_t count, const sf_digit_cut *cut);

    /* Σ|values[r]|. */
    double (*sum_sizes)(const double *values, size_t padded);

    /* largest[r] = max(largest[r], |values[r]|), with NaN counted as infinity. */
    void (*track_largest)(const double *values, size_t padded, double *largest);

    /* out[r] = (values[r] − shift)·factors[r], and 0 wherever the factor is. */
    void (*centre)(const double *values, const double *factors, size_t padded, double shift,
                   double *out);

    /* gram[i·columns + j] += panel column i · panel column j, for j ≤ i and some j just above. */
    void (*gram)(const double *panel, size_t stride, size_t padded, size_t columns, double *gram);

    /* square[j][i] −= a[k][i]·b[k][j], for each k below `depth` in turn. Rows are SF_PANEL long. */
    void (*subtract_panels)(const double *a, const double *b, size_t depth, double *square);

    /* high[r] + low[r] += values[r]·factor, with twice a double's precision. */
    void (*add_multiple)(const double *values, double factor, size_t padded, double *high,
                         double *low);

    /* Σ values[r]·(high[r] + low[r]), likewise. */
    sf_double_double (*long_dot)(const double *values, const double *high, const double *low,
                                 size_t padded);

    /* Adds weight·vᵢ·vⱼ to the short sum (i, j) of a lower triangle that is stored by rows. Here v
     * is a 1, and then the row; each of its entries counts less the shift of its column. */
    void (*add_products)(const sf_sum_form *form, const sf_sparse_row *row, const double *shifts,
                         double weight, uint64_t *sums);

    /* The same for many rows of `order` columns. */
    void (*add_dense_products)(const sf_sum_form *form, size_t order, const sf_dense_row *rows,
                               size_t count);

    /* Σ a[i]·b[i]. */
    sf_double_double (*pair_dot)(const sf_double_double *a, const sf_double_double *b,
                                 size_t padded);

    /* sums[r] += Σ factors[c]·column c, and dots[c] = Σ factors[r]·column c. */
    void (*add_columns)(sf_shifted_columns columns, const double *factors, double *sums);
    void (*dot_columns)(sf_shifted_columns columns, const double *factors, double *dots);

    /* Fills the results of `rows`, and returns Σ weight·deviance. */
    double (*weigh_margins)(sf_family_form form, const sf_family_rows *rows);

    /* bins[r] = 1 + the number of cuts ≤ values[r], or 0 for NaN. `cuts` is [SF_MAX_BINS]: at most
     * SF_MAX_BINS − 2 in rising order, then NaN. */
    void (*bin)(const double *values, size_t padded, const double *cuts, uint8_t *bins);

    /* bins[r] = 1 + the rises of the cuts ≤ values[r], or 0 for NaN. */
    void (*bin_by_few)(const double *values, size_t padded, const sf_few_cuts *few, uint8_t *bins);

    /* Returns Σ weight·loss. With `gradients`, [outputs][stride], also fills those, times `scales`,
     * and their `sizes` before scaling; both are [outputs]. */
    double (*evaluate)(const sf_scored_rows *rows, const sf_scale *scales, sf_gradient *gradients,
                       sf_gradient_sizes *sizes);

    /* entries[r] = row r, with gradients[r]·scale packed. */
    void (*enter_rows)(const sf_gradient *gradients, size_t count, sf_scale scale,
                       sf_entry *entries);

    /* The same with a hessian of 1, and gradients[r].g·scale truncated to fewer than
     * SF_COUNTED_G_BITS. */
    void (*enter_counted)(const sf_gradient *gradients, size_t count, double scale,
                          sf_entry *entries);

    /* The same as enter_rows for the rows that the sample takes, reweighted. Returns their number.
     * With a `scale` of 0, which packs nothing, it reweights their gradients in place. */
    size_t (*draw_rows)(sf_gradient_sample sample, sf_gradient_rows rows, sf_scale scale,
                        sf_entry *entries);

    /* These stage the entries' rows of a slab. The first takes their own gradients, to bit
     * `g_shift` of a word, and the second gradients[index]·scale, truncated. */
    void (*stage_packed)(const uint8_t *slab, size_t row_bytes, const sf_entry *entries,
                         size_t count, unsigned g_shift, sf_staged_rows staged);
    void (*stage_wide)(const uint8_t *slab, size_t row_bytes, const sf_entry *entries, size_t count,
                       const sf_gradient *gradients, sf_scale scale, sf_staged_rows staged);

    /* words[r][k] = gradients[k][r]·scales[k], packed, for k below SF_JOINT_BINS. */
    void (*stage_joint)(const sf_gradient *const *gradients, const sf_scale *scales, size_t count,
                        uint64_t *words);

    /* For each row and each f of `width` rising `lanes`, adds its words to bin f·SF_BIN_STRIDE +
     * row[f]. A packed word holds SF_PACKED_ROWS rows. */
    void (*histogram)(sf_bin_form form, sf_staged_rows staged, size_t count, const uint8_t *lanes,
                      size_t width, uint64_t *bins);

    /* The same for `width` slots from byte `first`, and for SF_TOTAL_BIN. */
    void (*sparse)(sf_bin_form form, sf_staged_rows staged, size_t count, size_t first,
                   size_t width, uint64_t *bins);

    /* Adds packed bins to `sums`, and empties them. */
    void (*unpack)(uint64_t *bins, size_t count, unsigned g_shift, sf_pair *sums);

    /* running[k] = the sum of the packed bins up to and with k. Empties them. */
    void (*accumulate)(uint64_t *bins, size_t count, uint64_t *running);

    /* From packed words to pairs. */
    void (*expand)(const uint64_t *words, size_t count, unsigned g_shift, sf_pair *pairs);

    /* rest[k] = whole[k] − part[k]. `rest` may be `whole`. */
    void (*subtract)(const uint64_t *whole, const uint64_t *part, size_t count, uint64_t *rest);

    /* Sets bit i if any of the i-th group of cuts passes. Sets may differ on those at the margin.
     */
    uint32_t (*screen_cuts)(sf_cuts cuts, const sf_cut_screen *screen);

    /* Whether any cut passes, likewise. */
    bool (*screen_packed)(sf_packed_cuts cuts, const sf_cut_screen *screen);

    /* With the rest of `total` on the right, returns the highest sf_split_score, and sets `*best`
     * to the first cut that reaches it. */
    double (*scan_cuts)(sf_cuts cuts, sf_pair total, const sf_split_rules *rules, size_t *best);

    /* Moves the rows whose column[index] is in `goes_left` to the front, keeping their order, and
     * returns how many they are. The entries must rise by index, and the column be readable up to
     * the last. `spares` holds count + 16 entries. */
    size_t (*partition)(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                        sf_entry *entries, sf_entry *spares);

    /* masks[i] gets the rows whose bin less `shift`, modulo 256, is above limits[i]; or whose bin
     * is not in sets[i]. The bits of rows that the column lacks mean nothing. */
    void (*compare_bins)(sf_bin_column column, uint8_t shift, const uint8_t *limits, size_t count,
                         sf_row_mask *masks);
    void (*look_up_bins)(sf_bin_column column, const sf_bin_set *sets, size_t count,
                         sf_row_mask *masks);

    /* Takes rows through a tree's steps, of which each comes after its parent. */
    void (*label)(const sf_step *steps, size_t step_count, const sf_row_mask *conditions,
                  sf_labels *labels);

    /* numbers[r] = the whole label of each of the SF_MASK_ROWS rows. */
    void (*widen_labels)(const sf_labels *labels, int32_t *numbers);

    /* Adds a tree's SHAP values to the credits. `space` is [2·depth][the rule's points]. */
    void (*shap)(const sf_shap_walk *walk, sf_run_values *space);

    /* Cuts text that starts with a row, and holds no zero byte. A `quote` of 0 is none. */
    void (*cut_cells)(const char *text, size_t length, char separator, char quote,
                      sf_csv_marks *marks);

    /* These give the forms and values of plain numbers. The first reads whole ones of up to
     * SF_SHORT_INTEGER bytes alone, and none that starts with -0. */
    void (*read_integers)(sf_spans cells, uint8_t *forms, int64_t *values);
    void (*read_decimals)(sf_spans cells, char mark, sf_decimals numbers);
} sf_kernels;

/* The set called `name`, or for null or "" the best that this CPU runs. */
sf_status sf_kernels_select(const char *name, sf_kernels *kernels, sf_error *error);

#endif
