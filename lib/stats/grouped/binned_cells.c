/* The first frame has its origin at the mean of a sample. Each further pass moves it to the mean
 * that the last one found, which gains some 50 bits. */
#include <stdlib.h>

#include "core/memory.h"
#include "stage/summary.h"
#include "stats/grouped/cells.h"

/* The sums are Σw·(x − origin)ᵏ for k from 0, and Σw·|x|. */
enum { MAGNITUDE = SF_POWERS + 1, SUMS };

/* A sum in doubles has no more terms than a lane of the ungrouped kernel. */
enum { MOST_TERMS = SF_MAX_TILE_ROWS / SF_LANES, MOST_PASSES = 12 };

/* A value is multiplied by the scale first. Only an origin beyond 2⁵³ has a low part. */
typedef struct {
    double scale;
    sf_double_double origin;
} cell_frame;

typedef struct {
    uint64_t extremes[2], count, missing, zeros, remainders;
    int64_t bins[SUMS][1 + SF_PLAIN_SUM_BINS];
} cell_sums;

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

/* One column of some rows that a group has in a block. */
typedef struct {
    double sums[SUMS], min, max;
    cell_frame frame;
    uint32_t missing, zeros, remainders;
} partial_sums;

SF_SPECIALISED void add_value(partial_sums *part, double value, const double *remainder,
                              const double *weight)
{
    if (isnan(value)) {
        part->missing++;
        return;
    }
    const double scaled = value * part->frame.scale, factor = weight ? *weight : 1;
    double distance = scaled - part->frame.origin.high;
    if (remainder) {
        distance += *remainder * part->frame.scale - part->frame.origin.low;
        part->remainders += *remainder != 0;
    }
    const double square = distance * distance;
    part->zeros += sf_bits_of(value) << 1 == 0;
    part->min = part->min < value ? part->min : value;
    part->max = part->max > value ? part->max : value;
    if (weight) part->sums[0] += factor;
    part->sums[1] += factor * distance;
    part->sums[2] += factor * square;
    part->sums[3] += factor * square * distance;
    part->sums[4] += factor * square * square;
    part->sums[MAGNITUDE] += factor * fabs(scaled);
}

/* A sum that overflows is left out. The extremes then call for another scale, or decide all. */
static void deposit(const partial_sums *part, size_t rows, bool weighted, cell_sums *sums)
{
    const size_t count = rows - part->missing;
    sums->missing += part->missing;
    if (count == 0) return;
    sums->count += count;
    sums->zeros += part->zeros;
    sums->remainders += part->remainders;
    sf_extremes_note(sums->extremes, sf_key_of(part->min));
    sf_extremes_note(sums->extremes, sf_key_of(part->max));
    double terms[SUMS];
    for (size_t k = 0; k < SUMS; k++) terms[k] = isfinite(part->sums[k]) ? part->sums[k] : 0;
    if (!weighted) terms[0] = (double)count;
    sf_sums bins = binned(sums);
    sf_sums_add_each(&bins, terms);
}

/* Numbers a batch's slots in the order that they come, and returns how many there are. */
static size_t number_slots(const sf_batch *batch, uint16_t *numbers, uint32_t *slots)
{
    uint16_t table[2 * SF_MAX_BLOCK_ROWS]; /* a number + 1, or 0 */
    int bits = 1;
    while ((size_t)1 << bits < 2 * batch->count) bits++;
    const size_t mask = ((size_t)1 << bits) - 1;
    memset(table, 0, (mask + 1) * sizeof *table);
    size_t count = 0;
    for (size_t r = 0; r < batch->count; r++) {
        const uint32_t slot = sf_batch_row(batch, r)->slot;
        size_t place = slot <= mask ? slot : slot * UINT32_C(0x9e3779b9) >> (32 - bits);
        while (table[place] && slots[table[place] - 1] != slot) place = (place + 1) & mask;
        if (!table[place]) {
            slots[count++] = slot;
            table[place] = (uint16_t)count;
        }
        numbers[r] = (uint16_t)(table[place] - 1);
    }
    return count;
}

/* Some neighbouring columns of a batch, and the partial sums of its groups. */
typedef struct {
    const sf_cell_columns *columns;
    size_t first, width;
    char *states;
    const uint32_t *slots; /* [groups] */
    uint16_t *rows;        /* [groups] in the partial sums */
    partial_sums *parts;   /* [groups][width] */
} strip;

static cell_frame *frames_of(const strip *self, size_t group)
{
    const size_t bytes = self->columns->count * (sizeof(cell_frame) + sizeof(cell_sums));
    return (cell_frame *)(self->states + self->slots[group] * bytes);
}

static cell_sums *sums_of(const strip *self, size_t group)
{
    return (cell_sums *)(frames_of(self, group) + self->columns->count) + self->first;
}

static void start_parts(const strip *self, size_t group)
{
    self->rows[group] = 0;
    for (size_t c = 0; c < self->width; c++)
        self->parts[group * self->width + c] = (partial_sums){
            .min = INFINITY, .max = -INFINITY, .frame = frames_of(self, group)[self->first + c]};
}

static void deposit_parts(const strip *self, size_t group)
{
    for (size_t c = 0; c < self->width; c++)
        deposit(&self->parts[group * self->width + c], self->rows[group],
                self->columns->weight != SF_NOT_FOUND, sums_of(self, group) + c);
}

SF_SPECIALISED void fold_strip(const strip *self, const sf_batch *batch, const uint16_t *groups,
                               bool weighted, bool has_remainders)
{
    const strip own = *self;
    const sf_batch rows = *batch;
    const size_t *remainders = own.columns->remainders + own.first, weight = own.columns->weight;
    for (size_t r = 0; r < rows.count; r++) {
        const double *row = sf_batch_row(&rows, r)->values;
        const size_t group = groups[r];
        for (size_t c = 0; c < own.width; c++)
            add_value(&own.parts[group * own.width + c], row[own.first + c],
                      has_remainders && remainders[c] ? &row[remainders[c]] : NULL,
                      weighted ? &row[weight] : NULL);
        if (++own.rows[group] < MOST_TERMS) continue;
        deposit_parts(self, group);
        start_parts(self, group);
    }
}

static void fold_rows(const strip *self, const sf_batch *batch, const uint16_t *groups)
{
    bool has_remainders = false;
    for (size_t c = 0; c < self->width; c++)
        has_remainders |= self->columns->remainders[self->first + c] > 0;
    if (self->columns->weight != SF_NOT_FOUND)
        fold_strip(self, batch, groups, true, has_remainders);
    else if (has_remainders)
        fold_strip(self, batch, groups, false, true);
    else
        fold_strip(self, batch, groups, false, false);
}

static void fold(const sf_cell_columns *columns, const sf_batch *batch, uint64_t *states)
{
    enum { WIDEST = 8, AHEAD = 4 };
    uint16_t groups[SF_MAX_BLOCK_ROWS], rows[SF_MAX_BLOCK_ROWS];
    uint32_t slots[SF_MAX_BLOCK_ROWS];
    const size_t count = number_slots(batch, groups, slots);
    strip part = {columns, .states = (char *)states, .slots = slots, .rows = rows};
    part.parts = sf_resize(NULL, count * sf_min(WIDEST, columns->count), sizeof(partial_sums));
    for (; part.first < columns->count; part.first += WIDEST) {
        part.width = sf_min(WIDEST, columns->count - part.first);
        for (size_t group = 0; group < count; group++) start_parts(&part, group);
        fold_rows(&part, batch, groups);
        for (size_t group = 0; group < count; group++) {
            if (group + AHEAD < count)
                sf_fetch_ahead(sums_of(&part, group + AHEAD), part.width * sizeof(cell_sums));
            deposit_parts(&part, group);
        }
    }
    free(part.parts);
}

static void combine(void *into, const void *from)
{
    cell_sums *a = into;
    const cell_sums *b = from;
    for (size_t i = 0; i < 2; i++)
        a->extremes[i] = b->extremes[i] > a->extremes[i] ? b->extremes[i] : a->extremes[i];
    a->count += b->count;
    a->missing += b->missing;
    a->zeros += b->zeros;
    a->remainders += b->remainders;
    sf_sums all = binned(a), more = binned(b);
    sf_sums_merge(&all, &more);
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

static bool is_accurate(const void *frame, const void *sums, int64_t rows, size_t pass)
{
    (void)rows;
    cell_frame copy = *(const cell_frame *)frame;
    return pass + 1 >= MOST_PASSES || check_frame(&copy, sums);
}

static void improve_frame(void *frame, const void *sums, int64_t rows)
{
    (void)rows;
    check_frame(frame, sums);
}

static sf_group_moments moments_of(const void *own, const void *sums, int64_t rows)
{
    (void)rows;
    const cell_frame *frame = own;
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

const sf_cell_arithmetic sf_binned_cells = {
    .frame_words = sizeof(cell_frame) / sizeof(uint64_t),
    .sum_words = sizeof(cell_sums) / sizeof(uint64_t),
    .by_blocks = true,
    .guess_frame = guess_frame,
    .fold = fold,
    .combine = combine,
    .is_accurate = is_accurate,
    .improve_frame = improve_frame,
    .moments = moments_of,
};
