/* A block sums the powers of x − c, for a value c near its mean. Wide arithmetic brings those sums
 * to the origin 0, where they merge, and centres them at the end; it is wide enough that a column
 * whose values differ only in their last bit keeps every digit of its fourth moment.
 *
 * The state depends on the rows alone, so the states of separate jobs add up. */
#include "stats/stats.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "stage/summary.h"
#include "stats/figures.h"
#include "stats/sparse.h"
#include "stats/tally.h"

/* One column of a tile. */
typedef struct {
    const double *values, *weights; /* without weights, every row weighs 1 */
    size_t padded;
    const double *remainders; /* see sf_tile */
} strip;

/* Where a column's sums go. Rows of negative weight are summed apart, by the size of their weights,
 * so that each kind has a mean among its values. */
typedef struct {
    sf_tally *lane;
    size_t index;
    double sign;
} destination;

/* One column of the block that a thread is in. */
typedef struct {
    sf_moments moments;
    double shift;
} open_block;

typedef struct {
    const sf_context *context;
    size_t *columns, count;
    size_t *dense, dense_count; /* the indices of those that are not sparse */
    sf_sparse_stats **sparse;   /* [threads], for the others */
    sf_summary summary;
    open_block *blocks; /* [threads][2][count], for positive and negative weights */
    bool weighted, finished;
} stats;

static sf_summary_shape shape_of(size_t count)
{
    return (sf_summary_shape){.counts = COUNTS_PER_COLUMN * count,
                              .maxima = 2 * count,
                              .sums = SUMS_PER_COLUMN * count,
                              .sum_bins = SUM_BINS};
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    (void)error;
    stats *self = *task = sf_alloc(1, sizeof *self);
    self->context = context;
    self->weighted = ((const sf_stats_settings *)settings)->weighted;
    self->columns = sf_numeric_columns(&context->table->schema, &self->count);
    self->summary = sf_summary_create(shape_of(self->count), context->team->threads);
    self->blocks = sf_alloc(2 * context->team->threads * self->count, sizeof *self->blocks);
    self->sparse = sf_alloc(context->team->threads, sizeof(sf_sparse_stats *));
    self->dense = sf_alloc(self->count, sizeof *self->dense);
    for (size_t i = 0; i < self->count; i++)
        if (!context->table->schema.columns[self->columns[i]].is_sparse)
            self->dense[self->dense_count++] = i;
    return SF_OK;
}

static void destroy(void *task)
{
    stats *self = task;
    sf_summary_free(&self->summary);
    for (size_t thread = 0; thread < self->context->team->threads; thread++)
        sf_sparse_stats_destroy(self->sparse[thread]);
    free(self->sparse);
    free(self->dense);
    free(self->blocks);
    free(self->columns);
    free(self);
}

static sf_next next(const void *task)
{
    return (sf_next){.need = ((const stats *)task)->finished ? SF_NEEDS_NOTHING : SF_NEEDS_PASS};
}

/* From sums[k] = Σxᵏ to Σ(x + step)ᵏ, by synthetic division. */
static void move_origin(sf_wide sums[POWERS + 1], sf_wide step)
{
    for (size_t first = 1; first <= POWERS; first++)
        for (size_t k = POWERS; k >= first; k--) sf_wide_add_product(&sums[k], &step, &sums[k - 1]);
}

/* Adds a block of (x − origin) / 2^exponent. */
static void deposit(destination to, const open_block *block, double origin, int exponent)
{
    sf_wide sums[POWERS + 1] = {sf_wide_of(to.sign * block->moments.weight)};
    for (int k = 1; k <= POWERS; k++)
        sums[k] = sf_wide_scaled(to.sign * block->moments.power[k - 1], k * exponent);
    move_origin(sums, sf_wide_add(sf_wide_scaled(block->shift, exponent), sf_wide_of(origin)));
    for (size_t k = 0; k <= POWERS; k++)
        sf_sums_add_wide(&to.lane->sums, SUMS_PER_COLUMN * to.index + k, sums[k]);
    sf_sums_add_wide(&to.lane->sums, SUMS_PER_COLUMN * to.index + MAGNITUDE,
                     sf_wide_scaled(to.sign * block->moments.magnitude_sum, exponent));
}

static sf_moments moments_about(const sf_kernels *kernels, strip column, double shift)
{
    return column.weights
               ? kernels->weighted_moments(column.values, column.weights, column.padded, shift)
               : kernels->moments(column.values, column.padded, shift);
}

/* Whether a mean lies some eight deviations from the shift, so that centring would cancel. */
static bool is_off_centre(const sf_moments *tile)
{
    return 64 * tile->power[0] * tile->power[0] > 63 * tile->weight * tile->power[1];
}

/* The first value within `reach` of `goal`, or else the nearest. */
static double value_near(strip column, double goal, double reach)
{
    double nearest = goal, distance = INFINITY;
    for (size_t r = 0; r < column.padded && distance > reach; r++) {
        if (column.weights && column.weights[r] <= 0) continue;
        if (fabs(column.values[r] - goal) < distance) {
            nearest = column.values[r];
            distance = fabs(nearest - goal);
        }
    }
    return nearest;
}

/* Shifts by a value near the mean: differences from a value of the column itself are exact in a
 * column of whole numbers, or of one number. `block` has the sums about any other shift, from which
 * rounding can put the mean many deviations off; each attempt gains 40 bits. */
static open_block start_block(const sf_kernels *kernels, strip column, open_block block)
{
    enum { MOST_ATTEMPTS = 12 };
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const sf_moments *sums = &block.moments;
        const double offset = sums->power[0] / sums->weight;
        const double variance =
            is_off_centre(sums) ? 0 : sums->power[1] / sums->weight - offset * offset;
        block.shift = value_near(column, block.shift + offset, sqrt(variance) / 16);
        block.moments = moments_about(kernels, column, block.shift);
        if (!is_off_centre(&block.moments)) break;
    }
    return block;
}

static open_block block_of(const sf_kernels *kernels, strip column)
{
    return start_block(kernels, column, (open_block){moments_about(kernels, column, 0), 0});
}

/* For a tile whose fourth powers would overflow or underflow. */
static void fold_rescaled(const sf_kernels *kernels, destination to, strip column, double largest)
{
    int exponent;
    frexp(largest, &exponent);
    double *scaled = sf_alloc(column.padded, sizeof *scaled);
    for (size_t r = 0; r < column.padded; r++) scaled[r] = ldexp(column.values[r], -exponent);
    column.values = scaled;
    const open_block block = block_of(kernels, column);
    deposit(to, &block, 0, exponent);
    free(scaled);
}

/* For a tile of integers that doubles cannot hold, as they can their distances from the mean. */
static void fold_large_integers(const sf_kernels *kernels, destination to, strip column,
                                const sf_moments *tile)
{
    const double origin = block_of(kernels, column).shift;
    double *distances = sf_alloc(column.padded, sizeof *distances);
    for (size_t r = 0; r < column.padded; r++)
        distances[r] = column.values[r] - origin + column.remainders[r];
    column.values = distances;
    open_block block = block_of(kernels, column);
    block.moments.magnitude_sum = tile->magnitude_sum;
    deposit(to, &block, origin, 0);
    free(distances);
}

/* `rows` is how many of the tile's have a weight above 0. */
static void fold_column(const sf_kernels *kernels, destination to, open_block *block, strip column,
                        size_t rows)
{
    const sf_moments tile = moments_about(kernels, column, block->shift);
    to.lane->counts[COUNTS_PER_COLUMN * to.index + MISSING] += (int64_t)rows - (int64_t)tile.count;
    if (tile.count == 0) return;
    to.lane->counts[COUNTS_PER_COLUMN * to.index + COUNT] += (int64_t)tile.count;
    to.lane->counts[COUNTS_PER_COLUMN * to.index + ZEROS] += (int64_t)tile.zeros;
    sf_extremes_note(&to.lane->maxima[2 * to.index], sf_key_of(tile.min));
    sf_extremes_note(&to.lane->maxima[2 * to.index], sf_key_of(tile.max));

    const double largest = fmax(fabs(tile.min), fabs(tile.max));
    if (isinf(largest)) { /* the extremes then decide every other result */
        sf_sums_add(&to.lane->sums, SUMS_PER_COLUMN * to.index, to.sign * tile.weight);
    } else if (needs_rescaling(largest)) {
        fold_rescaled(kernels, to, column, largest);
    } else if (column.remainders) {
        fold_large_integers(kernels, to, column, &tile);
    } else if (block->moments.weight == 0 || is_off_centre(&tile)) {
        if (block->moments.weight > 0) deposit(to, block, 0, 0);
        *block = start_block(kernels, column, (open_block){tile, block->shift});
    } else {
        block->moments.weight += tile.weight;
        block->moments.magnitude_sum += tile.magnitude_sum;
        for (size_t k = 0; k < POWERS; k++) block->moments.power[k] += tile.power[k];
    }
}

const double *sf_stats_weights(const sf_table *table, const sf_tile *tile, sf_error *error)
{
    return (table->selection->signed_weights ? sf_rows_signed_weights
                                             : sf_rows_weights)(table, tile, error);
}

/* The rows of a tile that have one sign. */
typedef struct {
    const sf_kernels *kernels;
    destination to;
    strip column;
    size_t counted;
} signed_rows;

/* For an sf_dense_folder. */
static void fold_alone(const void *context, size_t index, const double *values)
{
    signed_rows own = *(const signed_rows *)context;
    open_block block = {0};
    own.to.index = index;
    own.column.values = values;
    fold_column(own.kernels, own.to, &block, own.column, own.counted);
    deposit(own.to, &block, 0, 0);
}

static void fold_sparse(const stats *self, const sf_rows *rows, const signed_rows *own)
{
    sf_sparse_stats **sparse = &self->sparse[rows->thread];
    if (!*sparse)
        *sparse = sf_sparse_stats_create(&self->context->table->schema, self->columns, self->count,
                                         own->to.lane);
    sf_sparse_stats_fold(*sparse, rows->tile, own->column.weights, own->to.sign,
                         (sf_dense_folder){fold_alone, own});
}

/* Folds the rows whose `weights` are above 0, with that sign. */
static void fold_rows(const stats *self, const sf_rows *rows, const double *weights, double sign)
{
    const sf_tile *tile = rows->tile;
    size_t counted = tile->rows;
    for (size_t r = 0; weights && r < tile->rows; r++) counted -= weights[r] <= 0;

    sf_tally *lane = &self->summary.lanes[rows->thread];
    if (self->dense_count < self->count)
        fold_sparse(self, rows,
                    &(signed_rows){self->context->kernels,
                                   {lane, 0, sign},
                                   {NULL, weights, tile->padded, NULL},
                                   counted});
    for (size_t d = 0; d < self->dense_count; d++) {
        const size_t i = self->dense[d];
        const destination to = {lane, i, sign};
        open_block *block = &self->blocks[(2 * rows->thread + (sign < 0)) * self->count + i];
        const strip column = {sf_tile_column(tile, self->columns[i]), weights, tile->padded,
                              tile->remainders[self->columns[i]]};
        fold_column(self->context->kernels, to, block, column, counted);
        if (!rows->closes_block) continue;
        deposit(to, block, 0, 0);
        *block = (open_block){0};
    }
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    const stats *self = task;
    const sf_table *table = self->context->table;
    const double *weights = self->weighted ? sf_stats_weights(table, rows->tile, error) : NULL;
    if (error->status) return error->status;
    fold_rows(self, rows, weights, 1);
    if (!weights || !table->selection->signed_weights) return SF_OK;
    double opposites[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < rows->tile->padded; r++) opposites[r] = -weights[r];
    fold_rows(self, rows, opposites, -1);
    return SF_OK;
}

static void merge(void *task)
{
    stats *self = task;
    const size_t threads = self->context->team->threads;
#pragma omp parallel for num_threads(threads) if (self->dense_count < self->count)
    for (size_t thread = 0; thread < threads; thread++)
        sf_sparse_stats_settle(self->sparse[thread]);
    sf_summary_merge(&self->summary, self->context->team);
}

static sf_status advance(void *task, sf_error *error)
{
    (void)error;
    ((stats *)task)->finished = true;
    return SF_OK;
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    sf_summary_save(&((const stats *)task)->summary, state, "summary");
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    return sf_summary_restore(&((stats *)task)->summary, saved->record, "summary", error);
}

/* A variance is over the total weight less 1. */
static bool has_variance(sf_wide weight)
{
    return sf_wide_subtract(weight, sf_wide_of(1)).digit[0] > 0;
}

/* For a column of finite values that are not all equal. */
static void describe_spread(const sf_wide raw[POWERS + 1], double figures[SF_FIGURES])
{
    /* Sums of powers of n·x − Σx, which is n·(x − mean) without a division. */
    const sf_wide n = raw[0];
    sf_wide central[POWERS + 1], factor = sf_wide_of(1);
    for (size_t k = 0; k <= POWERS; k++, factor = sf_wide_multiply(factor, n))
        central[k] = sf_wide_multiply(raw[k], factor);
    move_origin(central, sf_wide_subtract(sf_wide_of(0), raw[1]));

    const sf_wide divisor =
        sf_wide_multiply(sf_wide_multiply(n, n), sf_wide_subtract(n, sf_wide_of(1)));
    if (has_variance(n)) {
        figures[SF_VARIANCE] = sf_wide_ratio(central[2], divisor);
        figures[SF_STD] = sf_wide_root_ratio(central[2], divisor);
    }

    const sf_wide square = sf_wide_multiply(central[2], central[2]);
    const double skewness =
        sf_wide_root_ratio(sf_wide_multiply(n, sf_wide_multiply(central[3], central[3])),
                           sf_wide_multiply(square, central[2]));
    figures[SF_SKEWNESS] = central[3].digit[0] < 0 ? -skewness : skewness;
    figures[SF_KURTOSIS] = sf_wide_ratio(
        sf_wide_subtract(sf_wide_multiply(n, central[4]), sf_wide_multiply(sf_wide_of(3), square)),
        square);
}

/* Whether values that all round to `value` differ. In this range the test has no rounding. */
static bool are_distinct_integers(const sf_wide raw[POWERS + 1], double value)
{
    const sf_wide spread =
        sf_wide_subtract(sf_wide_multiply(raw[0], raw[2]), sf_wide_multiply(raw[1], raw[1]));
    return fabs(value) >= 0x1p53 && fabs(value) <= 0x1p64 && spread.digit[0] > 0;
}

static void describe(const sf_tally *total, size_t index, double figures[SF_FIGURES])
{
    const int64_t count = total->counts[COUNTS_PER_COLUMN * index + COUNT];
    const double min = sf_value_of(sf_extremes_least(&total->maxima[2 * index]));
    const double max = sf_value_of(sf_extremes_greatest(&total->maxima[2 * index]));
    if (sf_figures_from_extremes(count, min, max, figures)) return;

    sf_wide raw[POWERS + 1];
    for (size_t k = 0; k <= POWERS; k++)
        raw[k] = sf_sums_get(&total->sums, SUMS_PER_COLUMN * index + k);
    figures[SF_SUM] = sf_wide_value(raw[1]);
    figures[SF_MEAN] = sf_wide_ratio(raw[1], raw[0]);
    figures[SF_NORM_L1] =
        sf_wide_value(sf_sums_get(&total->sums, SUMS_PER_COLUMN * index + MAGNITUDE));
    figures[SF_NORM_L2] = sf_wide_root_ratio(raw[2], sf_wide_of(1));
    if (min < max || are_distinct_integers(raw, min))
        describe_spread(raw, figures);
    else if (has_variance(raw[0]))
        figures[SF_VARIANCE] = figures[SF_STD] = 0;
}

static void write_weights(const stats *self, sf_record *results)
{
    const sf_tally *total = &self->summary.total;
    double *weights = sf_record_doubles(results, "weight", self->count);
    int64_t light = 0;
    for (size_t i = 0; i < self->count; i++) {
        weights[i] = sf_wide_value(sf_sums_get(&total->sums, SUMS_PER_COLUMN * i));
        light += sf_weights_are_light(total->counts[COUNTS_PER_COLUMN * i + COUNT], weights[i]);
    }
    sf_log_light_weights(light, "of the columns");
}

static void write(const void *task, sf_record *results)
{
    const stats *self = task;
    const sf_table *table = self->context->table;
    const sf_tally *total = &self->summary.total;
    sf_put_column_names(results, "columns", &table->schema, self->columns, self->count);
    int64_t *count = sf_record_integers(results, "count", self->count);
    int64_t *missing = sf_record_integers(results, "missing", self->count);
    int64_t *zeros = sf_record_integers(results, "zeros", self->count);
    double *arrays[SF_FIGURES];
    for (size_t f = 0; f < SF_FIGURES; f++)
        arrays[f] = sf_record_doubles(results, sf_figure_names[f], self->count);

#pragma omp parallel for num_threads(self->context->team->threads)
    for (size_t i = 0; i < self->count; i++) {
        count[i] = total->counts[COUNTS_PER_COLUMN * i + COUNT];
        missing[i] = total->counts[COUNTS_PER_COLUMN * i + MISSING];
        zeros[i] = total->counts[COUNTS_PER_COLUMN * i + ZEROS];
        double figures[SF_FIGURES];
        describe(total, i, figures);
        for (size_t f = 0; f < SF_FIGURES; f++) arrays[f][i] = sf_figure_stored(figures[f]);
    }
    if (self->weighted) write_weights(self, results);
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    (void)settings, (void)ranks;
    return sf_summary_bytes(shape_of(context->table->schema.count), context->team->threads) +
           (double)context->team->threads * sf_sparse_stats_bytes(&context->table->schema);
}

const sf_stage_type sf_stats_stage = {
    .name = "stats",
    .section = &sf_stats_section,
    .needs = "level_counts",
    .grouped = &sf_grouped_stats_stage,
    .takes_entries = true,
    .is_mergeable = true,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .memory = memory,
};
