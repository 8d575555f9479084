#include "linear/gram.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/blas.h"
#include "stage/summary.h"

/* 192 bits: centring may cancel 106 of them. */
enum { SUM_BINS = 7 };

/* Threads share one matrix, and lock this many of its rows at a time. */
enum { ORDER_FREE_STRIPE = 16, PLAIN_STRIPE = 256 };

/* A block's shift is the mean of its first heavy rows: light ones may lie anywhere. A row is light
 * beside one whose weight has a root over ROOT_RATIO times its own. */
enum { SHIFT_ROWS = 32, ROOT_RATIO = 4 };

typedef struct {
    double *panel;    /* [padded_order][stride] */
    double *products; /* [padded_order][padded_order] of the open block, if order-free */
    double *shifts;   /* [order] */
    double heaviest;  /* root of a weight where the shifts were chosen; 0 before any row */
} gram_lane;

/* The matrix has one more column than the caller's, of ones, which gives the sums and the weight.
 */
struct sf_gram {
    const sf_context *context;
    size_t count, order, padded_order, stride;
    bool centred, order_free, shifts_vary;
    double *shifts;
    gram_lane *lanes;
    omp_lock_t *locks;
    size_t stripe, stripe_count;

    sf_summary summary;    /* if order-free: the lower triangle by rows, then the rounded squares */
    double *total, *fresh; /* else: [order][order], merged and not yet merged */
};

static size_t triangle(size_t rows)
{
    return rows * (rows + 1) / 2;
}

static sf_summary_shape shape_of(size_t order)
{
    return (sf_summary_shape){.sums = triangle(order) + order, .sum_bins = SUM_BINS};
}

sf_gram *sf_gram_create(const sf_context *context, size_t count, bool centred, const double *shifts)
{
    sf_gram *gram = sf_alloc(1, sizeof *gram);
    const size_t order = count + 1;
    *gram = (sf_gram){.context = context,
                      .count = count,
                      .order = order,
                      .padded_order = sf_round_up(order, SF_GRAM_BLOCK),
                      .stride = sf_tile_stride(context->table),
                      .centred = centred,
                      .order_free = count <= SF_ORDER_FREE_COLUMNS,
                      .shifts_vary = centred && !shifts,
                      .shifts = sf_alloc(order, sizeof(double)),
                      .lanes = sf_alloc(context->team->threads, sizeof(gram_lane))};
    if (centred && shifts) memcpy(gram->shifts, shifts, count * sizeof *shifts);
    gram->stripe = gram->order_free ? ORDER_FREE_STRIPE : PLAIN_STRIPE;
    gram->stripe_count = (order + gram->stripe - 1) / gram->stripe;
    gram->locks = sf_alloc(gram->stripe_count, sizeof *gram->locks);
    for (size_t s = 0; s < gram->stripe_count; s++) omp_init_lock(&gram->locks[s]);
    if (gram->order_free) {
        gram->summary = sf_summary_create(shape_of(order), 1);
    } else {
        gram->total = sf_alloc(order * order, sizeof(double));
        gram->fresh = sf_alloc(order * order, sizeof(double));
    }
    return gram;
}

void sf_gram_destroy(sf_gram *gram)
{
    if (!gram) return;
    for (size_t thread = 0; thread < gram->context->team->threads; thread++) {
        free(gram->lanes[thread].panel);
        free(gram->lanes[thread].products);
        free(gram->lanes[thread].shifts);
    }
    for (size_t s = 0; s < gram->stripe_count; s++) omp_destroy_lock(&gram->locks[s]);
    sf_summary_free(&gram->summary);
    free(gram->total);
    free(gram->fresh);
    free(gram->locks);
    free(gram->lanes);
    free(gram->shifts);
    free(gram);
}

double sf_gram_bytes(const sf_context *context, size_t count)
{
    const size_t order = count + 1, threads = context->team->threads;
    const double panels =
        (double)(threads * order * sf_tile_stride(context->table) * sizeof(double));
    const double square = (double)(order * order * sizeof(double));
    if (count > SF_ORDER_FREE_COLUMNS) return panels + 2 * square;
    return panels + (double)threads * square + sf_summary_bytes(shape_of(order), 1);
}

double *sf_gram_panel(sf_gram *gram, size_t thread)
{
    gram_lane *lane = &gram->lanes[thread];
    if (!lane->panel) {
        const size_t side = gram->order_free ? gram->padded_order : 0;
        lane->panel = sf_alloc_aligned(gram->padded_order * gram->stride, sizeof(double));
        lane->products = sf_alloc_aligned(side * side, sizeof(double));
        lane->shifts = sf_copy(gram->shifts, gram->order, sizeof(double));
    }
    return lane->panel;
}

/* Exact for a constant column. Zero where the column is about centred, which makes deposits cheap.
 */
static double choose_shift(const double *values, const size_t *rows, size_t count)
{
    const double origin = values[*rows];
    double sum = 0, spread = 0;
    for (size_t i = 0; i < count; i++) sum += values[rows[i]] - origin;
    const double mean = origin + sum / (double)count;
    for (size_t i = 0; i < count; i++) spread += fabs(values[rows[i]] - mean);
    return fabs(mean) * (double)count <= spread ? 0 : mean;
}

static void choose_shifts(const sf_gram *gram, gram_lane *lane, const double *const *columns,
                          const double *roots, size_t padded)
{
    size_t rows[SHIFT_ROWS], count = 0;
    for (size_t r = 0; r < padded && count < SHIFT_ROWS; r++)
        if (ROOT_RATIO * roots[r] >= lane->heaviest) rows[count++] = r;
    for (size_t c = 0; count > 0 && c < gram->count; c++)
        lane->shifts[c] = choose_shift(columns[c], rows, count);
}

/* With d = x − c: Σw·xᵢxⱼ = Σw·dᵢdⱼ + cᵢ·Σw·dⱼ + cⱼ·Σw·dᵢ + cᵢcⱼ·Σw. */
static void deposit_row(const sf_gram *gram, const gram_lane *lane, size_t i)
{
    sf_sums *sums = &gram->summary.lanes->sums;
    const double *row = lane->products + i * gram->padded_order, *shifts = lane->shifts;
    const double *first_powers = lane->products + gram->count * gram->padded_order;
    const double weight = first_powers[gram->count];
    const double moment = weight * shifts[i], moment_error = fma(weight, shifts[i], -moment);
    for (size_t j = 0; j <= i; j++) {
        const size_t index = triangle(i) + j;
        sf_sums_add(sums, index, row[j]);
        if (shifts[i] != 0) sf_sums_add_product(sums, index, shifts[i], first_powers[j]);
        if (shifts[j] == 0) continue;
        sf_sums_add_product(sums, index, shifts[j], first_powers[i]);
        sf_sums_add_product(sums, index, shifts[j], moment);
        sf_sums_add_product(sums, index, shifts[j], moment_error);
    }
    sf_sums_add(sums, triangle(gram->order) + i, row[i]);
}

/* Adds a block, or in plain doubles a tile, to the shared matrix. Threads start at different
 * stripes. */
static void add_to_shared(sf_gram *gram, size_t thread, size_t padded)
{
    const gram_lane *lane = &gram->lanes[thread];
    const size_t start = gram->stripe_count * thread / gram->context->team->threads;
    for (size_t k = 0; k < gram->stripe_count; k++) {
        const size_t s = (start + k) % gram->stripe_count;
        const size_t begin = s * gram->stripe, end = sf_min(begin + gram->stripe, gram->order);
        omp_set_lock(&gram->locks[s]);
        if (gram->order_free)
            for (size_t i = begin; i < end; i++) deposit_row(gram, lane, i);
        else
            sf_blas_add_products(end, end - begin, padded, lane->panel,
                                 lane->panel + begin * gram->stride, gram->stride,
                                 gram->fresh + begin * gram->order, gram->order);
        omp_unset_lock(&gram->locks[s]);
    }
}

static void empty_lane(sf_gram *gram, size_t thread, size_t padded)
{
    gram_lane *lane = &gram->lanes[thread];
    add_to_shared(gram, thread, padded);
    if (gram->order_free)
        memset(lane->products, 0, gram->padded_order * gram->padded_order * sizeof(double));
    lane->heaviest = 0;
}

void sf_gram_fold(sf_gram *gram, const sf_rows *rows, const double *const *columns,
                  const double *roots)
{
    const sf_kernels *kernels = gram->context->kernels;
    const size_t padded = rows->tile->padded;
    double *panel = sf_gram_panel(gram, rows->thread);
    gram_lane *lane = &gram->lanes[rows->thread];
    double heaviest = 0;
    for (size_t r = 0; r < padded; r++) heaviest = roots[r] > heaviest ? roots[r] : heaviest;
    if (lane->heaviest > 0 && heaviest > ROOT_RATIO * lane->heaviest)
        empty_lane(gram, rows->thread, padded);
    if (lane->heaviest == 0) {
        if (heaviest == 0) return;
        lane->heaviest = heaviest;
        if (gram->shifts_vary) choose_shifts(gram, lane, columns, roots, padded);
    }

    for (size_t c = 0; c < gram->count; c++)
        kernels->centre(columns[c], roots, padded, lane->shifts[c], panel + c * gram->stride);
    memcpy(panel + gram->count * gram->stride, roots, padded * sizeof *roots);
    if (gram->order_free)
        kernels->gram(panel, gram->stride, padded, gram->padded_order, lane->products);
    if (!gram->order_free || rows->closes_block) empty_lane(gram, rows->thread, padded);
}

void sf_gram_merge(sf_gram *gram)
{
    if (gram->order_free) {
        sf_summary_merge(&gram->summary, gram->context->team);
        return;
    }
    sf_team_sum_doubles(gram->context->team, gram->fresh, gram->order * gram->order);
    for (size_t i = 0; i < gram->order * gram->order; i++) {
        gram->total[i] += gram->fresh[i];
        gram->fresh[i] = 0;
    }
}

void sf_gram_save(const sf_gram *gram, sf_record *state)
{
    if (gram->order_free)
        sf_summary_save(&gram->summary, state, "gram");
    else
        sf_record_put_doubles(state, "gram", gram->total, gram->order * gram->order);
}

sf_status sf_gram_restore(sf_gram *gram, const sf_record *state, sf_error *error)
{
    if (gram->order_free) return sf_summary_restore(&gram->summary, state, "gram", error);
    return sf_record_read(state, "gram", SF_DOUBLES, gram->total, gram->order * gram->order, error);
}

/* For j ≤ i. */
static sf_wide order_free_sum(const sf_gram *gram, size_t i, size_t j)
{
    return sf_sums_get(&gram->summary.total.sums, triangle(i) + j);
}

static double plain_sum(const sf_gram *gram, size_t i, size_t j)
{
    return gram->total[i * gram->order + j];
}

double sf_gram_weight(const sf_gram *gram)
{
    const size_t ones = gram->count;
    return gram->order_free ? sf_wide_value(order_free_sum(gram, ones, ones))
                            : plain_sum(gram, ones, ones);
}

double sf_gram_mean(const sf_gram *gram, size_t column)
{
    const size_t ones = gram->count;
    if (gram->order_free)
        return sf_wide_ratio(order_free_sum(gram, ones, column), order_free_sum(gram, ones, ones));
    return gram->shifts[column] + plain_sum(gram, ones, column) / plain_sum(gram, ones, ones);
}

double sf_gram_product(const sf_gram *gram, size_t i, size_t j)
{
    const size_t ones = gram->count, high = sf_max(i, j), low = sf_min(i, j);
    if (!gram->order_free) {
        const double offset =
            gram->centred ? plain_sum(gram, ones, i) / plain_sum(gram, ones, ones) : 0;
        return plain_sum(gram, high, low) - offset * plain_sum(gram, ones, j);
    }
    const sf_wide product = order_free_sum(gram, high, low),
                  weight = order_free_sum(gram, ones, ones);
    if (!gram->centred) return sf_wide_value(product);
    const sf_wide sums =
        sf_wide_multiply(order_free_sum(gram, ones, i), order_free_sum(gram, ones, j));
    return sf_wide_ratio(sf_wide_subtract(sf_wide_multiply(weight, product), sums), weight);
}

double sf_gram_rounded_square(const sf_gram *gram, size_t column)
{
    if (!gram->order_free) return plain_sum(gram, column, column);
    return sf_wide_value(sf_sums_get(&gram->summary.total.sums, triangle(gram->order) + column));
}
