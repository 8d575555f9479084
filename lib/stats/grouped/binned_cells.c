/* The first frame has its origin at 0. Each further pass moves it to the mean that the last one
 * found, which gains some 50 bits. */
#include <stdlib.h>

#include "core/memory.h"
#include "stage/summary.h"
#include "stats/grouped/cells.h"

/* The sums are Σw·(x − origin)ᵏ for k from 0, and Σw·|x|. */
enum { MAGNITUDE = SF_POWERS + 1, SUMS, MOST_PASSES = 12 };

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

static void guess_frame(void *frame, double largest)
{
    (void)largest;
    *(cell_frame *)frame = (cell_frame){.scale = 1};
}

/* One column of the rows that a group has in a block. */
typedef struct {
    cell_frame frame;
    double min, max, sums[SUMS];
    uint32_t count, missing, zeros, remainders;
} block_sums;

static inline void add_value(block_sums *block, double value, double remainder, double weight)
{
    if (isnan(value)) {
        block->missing++;
        return;
    }
    const double scaled = value * block->frame.scale;
    const double distance = (scaled - block->frame.origin.high) +
                            (remainder * block->frame.scale - block->frame.origin.low);
    const double square = distance * distance;
    block->count++;
    block->zeros += value == 0;
    block->remainders += remainder != 0;
    block->min = value < block->min ? value : block->min;
    block->max = value > block->max ? value : block->max;
    block->sums[0] += weight;
    block->sums[1] += weight * distance;
    block->sums[2] += weight * square;
    block->sums[3] += weight * square * distance;
    block->sums[4] += weight * square * square;
    block->sums[MAGNITUDE] += weight * fabs(scaled);
}

/* A sum that overflows is left out. The extremes then call for another scale, or decide all. */
static void deposit(const block_sums *block, cell_sums *sums)
{
    sums->missing += block->missing;
    if (block->count == 0) return;
    sums->count += block->count;
    sums->zeros += block->zeros;
    sums->remainders += block->remainders;
    sf_extremes_note(sums->extremes, sf_key_of(block->min));
    sf_extremes_note(sums->extremes, sf_key_of(block->max));
    sf_sums bins = binned(sums);
    for (size_t k = 0; k < SUMS; k++)
        if (isfinite(block->sums[k])) sf_sums_add(&bins, k, block->sums[k]);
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
        size_t place = slot * UINT32_C(0x9e3779b9) >> (32 - bits);
        while (table[place] && slots[table[place] - 1] != slot) place = (place + 1) & mask;
        if (!table[place]) {
            slots[count++] = slot;
            table[place] = (uint16_t)count;
        }
        numbers[r] = (uint16_t)(table[place] - 1);
    }
    return count;
}

static void fold(const sf_cell_columns *columns, const sf_batch *batch, uint64_t *states)
{
    uint16_t numbers[SF_MAX_BLOCK_ROWS];
    uint32_t slots[SF_MAX_BLOCK_ROWS];
    const size_t count = number_slots(batch, numbers, slots);
    const size_t state_bytes = columns->count * (sizeof(cell_frame) + sizeof(cell_sums));
    block_sums *blocks = sf_resize(NULL, count, sizeof *blocks);
    for (size_t c = 0; c < columns->count; c++) {
        const size_t offset = columns->count * sizeof(cell_frame) + c * sizeof(cell_sums);
        for (size_t i = 0; i < count; i++) {
            const char *state = (char *)states + slots[i] * state_bytes;
            blocks[i] = (block_sums){((cell_frame *)state)[c], .min = INFINITY, .max = -INFINITY};
            for (size_t byte = 0; byte < sizeof(cell_sums); byte += 64)
                __builtin_prefetch(state + offset + byte, 1);
        }
        const size_t remainder = columns->remainders[c], weight = columns->weight;
        for (size_t r = 0; r < batch->count; r++) {
            const double *row = sf_batch_row(batch, r)->values;
            add_value(&blocks[numbers[r]], row[c], remainder ? row[remainder] : 0, row[weight]);
        }
        for (size_t i = 0; i < count; i++)
            deposit(&blocks[i], (cell_sums *)((char *)states + slots[i] * state_bytes + offset));
    }
    free(blocks);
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
        frame->scale = ldexp(1, exponent > -1000 ? -exponent : 1000);
        return false;
    }
    const double weight = sum_of(sums, 0).high, offset = sum_of(sums, 1).high / weight;
    const double square = fabs(sum_of(sums, 2).high / weight), variance = square - offset * offset;
    if (!(offset * offset > 4 * variance)) return true;

    /* Distances from a round number are exact in a column of whole numbers. */
    const double step = ldexp(1, sf_exponent_of(sqrt(fabs(variance))) - 2);
    const double move = variance > 0x1p-40 * square ? rint(offset / step) * step : offset;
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
