/* The first frame has its origin at the mean of a sample. Each further pass moves it to the mean
 * that the last one found, which gains some 50 bits. */
#include <stdlib.h>

#include "core/memory.h"
#include "stage/summary.h"
#include "stats/grouped/cells.h"

/* The sums are Σw·(x − origin)ᵏ for k from 0, and Σw·|x|. */
enum { MAGNITUDE = SF_POWERS + 1, SUMS };

enum { MOST_PASSES = 12 };
_Static_assert((int)SUMS == SF_STRIP_SUMS, "the kernel keeps these sums");

/* A value is multiplied by the scale first. Only an origin beyond 2⁵³ has a low part. */
typedef struct {
    double scale;
    sf_double_double origin;
} cell_frame;

typedef struct {
    uint64_t extremes[2], count, missing, zeros, remainders;
    int64_t bins[SUMS][1 + SF_PLAIN_SUM_BINS];
} cell_sums;

/* A state has the frames of the columns, and then their sums. */
static cell_sums *state_sums(const void *state, size_t column_count)
{
    return (cell_sums *)((cell_frame *)state + column_count);
}

static sf_keyed_shape lay_out(const sf_cell_columns *columns)
{
    return (sf_keyed_shape){.frame_words = columns->count * sizeof(cell_frame) / sizeof(uint64_t),
                            .sum_words = columns->count * sizeof(cell_sums) / sizeof(uint64_t)};
}

static void start(const sf_cell_columns *columns, void *state, int64_t rows, const void *frames)
{
    (void)rows;
    memcpy(state, frames, columns->count * sizeof(cell_frame));
}

static sf_sums binned(const cell_sums *sums)
{
    return (sf_sums){SUMS, SF_PLAIN_SUM_BINS, (int64_t *)sums->bins};
}

/* Distances from a round number are exact in a column of whole numbers. */
static double round_number(double near, double variance)
{
    const double step = ldexp(1, sf_exponent_of(sqrt(variance)) - 2);
    return variance > 0 && fabs(near) < 0x1p53 * step ? rint(near / step) * step : near;
}

static void guess_frame(void *frame, const sf_cell_sample *sample)
{
    const bool is_safe = sample->count > 0 && sample->largest < 0x1p200;
    const double origin = is_safe ? round_number(sample->mean, sample->squares / sample->count) : 0;
    *(cell_frame *)frame = (cell_frame){1, {origin, 0}};
}

/* A sum that overflows is left out. The extremes then call for another scale, or decide all. */
static void deposit(const sf_strip_sums *part, size_t lane, size_t rows, bool weighted,
                    cell_sums *sums)
{
    const size_t count = rows - part->missing[lane];
    sums->missing += part->missing[lane];
    if (count == 0) return;
    sums->count += count;
    sums->zeros += part->zeros[lane];
    sums->remainders += part->remainders[lane];
    sf_extremes_note(sums->extremes, sf_key_of(part->min[lane]));
    sf_extremes_note(sums->extremes, sf_key_of(part->max[lane]));
    double terms[SUMS];
    for (size_t k = 0; k < SUMS; k++)
        terms[k] = isfinite(part->sums[k][lane]) ? part->sums[k][lane] : 0;
    if (!weighted) terms[0] = (double)count;
    sf_sums bins = binned(sums);
    sf_sums_add_each(&bins, terms);
}

/* Some neighbouring columns of a batch, and the partial sums of its groups. */
typedef struct {
    sf_strip_rows rows;
    size_t column_count;
    char *states;
    const uint32_t *slots; /* [groups], like the two below */
    uint16_t *terms;
    sf_strip_sums *parts;
} strip;

static cell_frame *frames_of(const strip *self, size_t group)
{
    const size_t bytes = self->column_count * (sizeof(cell_frame) + sizeof(cell_sums));
    return (cell_frame *)(self->states + self->slots[group] * bytes);
}

static cell_sums *sums_of(const strip *self, size_t group)
{
    return state_sums(frames_of(self, group), self->column_count) + self->rows.first;
}

static void start_part(const strip *self, size_t group)
{
    static const sf_strip_sums empty = {.min = {INFINITY, INFINITY, INFINITY, INFINITY},
                                        .max = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}};
    const cell_frame *frames = frames_of(self, group) + self->rows.first;
    sf_strip_sums *part = memcpy(&self->parts[group], &empty, sizeof empty);
    for (size_t lane = 0; lane < self->rows.width; lane++) {
        part->scale[lane] = frames[lane].scale;
        part->origin[lane] = frames[lane].origin.high;
        part->origin_low[lane] = frames[lane].origin.low;
    }
    self->terms[group] = 0;
}

static void deposit_part(const strip *self, size_t group)
{
    for (size_t lane = 0; lane < self->rows.width; lane++)
        deposit(&self->parts[group], lane, self->terms[group], self->rows.weight != SF_NOT_FOUND,
                sums_of(self, group) + lane);
}

static void fold_strip(const sf_kernels *kernels, const strip *self, size_t group_count)
{
    enum { AHEAD = 4 };
    for (size_t group = 0; group < group_count; group++)
        sf_fetch_ahead(frames_of(self, group) + self->rows.first,
                       self->rows.width * sizeof(cell_frame));
    for (size_t group = 0; group < group_count; group++) start_part(self, group);
    size_t r = kernels->grouped_moments(&self->rows, 0, self->parts, self->terms);
    while (r < self->rows.count) {
        deposit_part(self, self->rows.groups[r]);
        start_part(self, self->rows.groups[r]);
        r = kernels->grouped_moments(&self->rows, r, self->parts, self->terms);
    }
    for (size_t group = 0; group < group_count; group++) {
        if (group + AHEAD < group_count)
            sf_fetch_ahead(sums_of(self, group + AHEAD), self->rows.width * sizeof(cell_sums));
        deposit_part(self, group);
    }
}

static void fold(const sf_cell_columns *columns, const void *shared_frames, const sf_batch *batch,
                 uint64_t *states)
{
    (void)shared_frames;
    uint16_t groups[SF_MAX_BLOCK_ROWS], terms[SF_MAX_BLOCK_ROWS];
    uint32_t slots[SF_MAX_BLOCK_ROWS];
    const size_t count = sf_batch_number_slots(batch, groups, slots);
    strip self = {.rows = {sf_batch_row(batch, 0)->values, batch->count,
                           batch->row_bytes / sizeof(double), groups, .weight = columns->weight},
                  .column_count = columns->count,
                  .slots = slots,
                  .terms = terms,
                  .parts = sf_allocated(aligned_alloc(32, count * sizeof(sf_strip_sums)))};
    self.states = (char *)states;
    for (sf_strip_rows *rows = &self.rows; rows->first < columns->count;
         rows->first += rows->width) {
        rows->width = sf_min(SF_STRIP_WIDTH, columns->count - rows->first);
        rows->remainders = NULL;
        for (size_t c = rows->first; c < rows->first + rows->width; c++)
            if (columns->remainders[c]) rows->remainders = columns->remainders + rows->first;
        fold_strip(columns->kernels, &self, count);
    }
    free(self.parts);
}

static void combine_cells(cell_sums *a, const cell_sums *b)
{
    for (size_t i = 0; i < 2; i++)
        a->extremes[i] = b->extremes[i] > a->extremes[i] ? b->extremes[i] : a->extremes[i];
    a->count += b->count;
    a->missing += b->missing;
    a->zeros += b->zeros;
    a->remainders += b->remainders;
    sf_sums all = binned(a), more = binned(b);
    sf_sums_merge(&all, &more);
}

static void combine(const sf_cell_columns *columns, void *into, const void *from)
{
    for (size_t c = 0; c < columns->count; c++)
        combine_cells(state_sums(into, columns->count) + c, state_sums(from, columns->count) + c);
}

static sf_double_double sum_of(const cell_sums *sums, size_t k)
{
    const sf_sums bins = binned(sums);
    sf_double_double sum = dd_of(0, 0);
    for (size_t i = 1; i <= SF_PLAIN_SUM_BINS; i++) {
        const int64_t bin = sums->bins[k][i], last_bits = bin & 1023;
        sum = dd_add(dd_scale(sum, 0x1p32), two_sum((double)(bin - last_bits), (double)last_bits));
    }
    return sf_dd_scaled(sum, sf_sums_last_exponent(&bins, k));
}

/* Sets the counts and the extremes, and returns whether more than the weight is needed. */
static bool start_moments(const cell_sums *sums, sf_group_moments *moments)
{
    *moments = (sf_group_moments){(int64_t)sums->count, (int64_t)sums->missing,
                                  .zeros = (int64_t)sums->zeros};
    if (sums->count == 0) return false;
    moments->min = sf_value_of(sf_extremes_least(sums->extremes));
    moments->max = sf_value_of(sf_extremes_greatest(sums->extremes));
    return isfinite(moments->min) && isfinite(moments->max) &&
           (moments->min < moments->max || sums->remainders > 0);
}

/* Changes the frame unless it is good, and returns whether it was. It is good if no power overflows
 * or underflows, and the origin is within two deviations of the mean, or as near as can be. */
static bool check_frame(cell_frame *frame, const cell_sums *sums)
{
    sf_group_moments moments;
    if (!start_moments(sums, &moments)) return true;
    const int exponent = sf_group_moments_exponent(&moments);
    if (frame->scale == 1 && (exponent > 200 || exponent < -150)) {
        *frame = (cell_frame){.scale = ldexp(1, exponent > -1000 ? -exponent : 1000)};
        return false;
    }
    const double weight = sum_of(sums, 0).high, offset = sum_of(sums, 1).high / weight;
    const double square = fabs(sum_of(sums, 2).high / weight), variance = square - offset * offset;
    if (!(offset * offset > 4 * variance)) return true;

    const double move = variance > 0x1p-40 * square ? round_number(offset, variance) : offset;
    sf_double_double origin = dd_add(frame->origin, dd_of(move, 0));
    origin.high = fmin(fmax(origin.high, moments.min * frame->scale), moments.max * frame->scale);
    origin.low = sums->remainders > 0 && fabs(origin.low) <= 1024 ? rint(origin.low) : 0;
    const bool stays = origin.high == frame->origin.high && origin.low == frame->origin.low;
    frame->origin = origin;
    return stays;
}

static bool advance(const sf_cell_columns *columns, size_t pass, void *state)
{
    cell_frame *frames = state;
    cell_sums *sums = state_sums(state, columns->count);
    bool is_accurate = true;
    for (size_t c = 0; is_accurate && pass + 1 < MOST_PASSES && c < columns->count; c++) {
        cell_frame copy = frames[c];
        is_accurate = check_frame(&copy, &sums[c]);
    }
    if (is_accurate) return false;
    for (size_t c = 0; c < columns->count; c++) check_frame(&frames[c], &sums[c]);
    memset(sums, 0, columns->count * sizeof *sums);
    return true;
}

static sf_group_moments moments_of(const cell_frame *frame, const cell_sums *sums)
{
    sf_group_moments moments;
    if (!start_moments(sums, &moments)) {
        if (moments.count > 0) sf_group_moments_set_constant(&moments, sum_of(sums, 0));
        return moments;
    }
    const int unit = 1 - sf_exponent_of(frame->scale) - sf_group_moments_exponent(&moments);
    sf_double_double about[SF_POWERS + 1];
    for (int k = 0; k <= SF_POWERS; k++) about[k] = sf_dd_scaled(sum_of(sums, (size_t)k), k * unit);
    sf_group_moments_set_sums(&moments, sf_dd_scaled(frame->origin, unit), about);
    moments.magnitude = sf_dd_scaled(sum_of(sums, MAGNITUDE), unit);
    return moments;
}

static void settle(const sf_cell_columns *columns, const sf_keyed_group *groups, size_t count,
                   size_t c, sf_moment_block *moments)
{
    for (size_t i = 0; i < count; i++) {
        const cell_frame *frames = groups[i].state;
        const sf_group_moments own = moments_of(&frames[c], state_sums(frames, columns->count) + c);
        sf_group_moments_put(&own, moments, i);
    }
}

const sf_cell_arithmetic sf_binned_cells = {
    .frame_words = sizeof(cell_frame) / sizeof(uint64_t),
    .by_blocks = true,
    .guess_frame = guess_frame,
    .lay_out = lay_out,
    .start = start,
    .fold = fold,
    .combine = combine,
    .advance = advance,
    .settle = settle,
};
