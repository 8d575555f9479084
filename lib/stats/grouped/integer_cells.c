/* The first frame is a guess that suits most groups, so one pass is usually enough. A second pass
 * has each cell's own frame, from its extremes. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/words.h"
#include "stage/summary.h"
#include "stats/grouped/cells.h"

/* A value is less than 2^BITS units from the origin, and is counted from that far below it, so that
 * all integers are positive. The sum keeps FINE_BITS more. A guess leaves room for values so many
 * bits larger than were seen, and is good if the root of the sum of squares has SPREAD_BITS,
 * and the deviation at most 2 fewer. */
enum { BITS = 62, FINE_BITS = 22, SPARE_BITS = 3, SPREAD_BITS = 50 };
#define BIAS (UINT64_C(1) << BITS)

/* There are root² units in 1. The square itself may be beyond a double. */
typedef struct {
    double origin, root;
} cell_frame;

enum { WAS_ROUNDED = 1, WAS_TOO_LARGE = 2, HAD_REMAINDER = 4 };

/* The words of each power, lowest first, have room for 2⁴⁰ terms. */
typedef struct {
    uint64_t extremes[2], missing, zeros, events;
    uint64_t fine; /* signed: what rounding took from the first power */
    uint64_t magnitude[2], first[2], second[3], third[4], fourth[5];
} cell_sums;

enum { CELL_BYTES = sizeof(cell_frame) + sizeof(cell_sums) };

/* For values within 2^exponent of the origin. */
static cell_frame frame_of(double origin, int exponent)
{
    const int bits = BITS - exponent;
    return (cell_frame){origin, ldexp(1, (bits - (bits & 1)) / 2)};
}

static void guess_frame(void *frame, const sf_cell_sample *sample)
{
    *(cell_frame *)frame = frame_of(0, sf_exponent_of(sample->largest) + SPARE_BITS);
}

SF_SPECIALISED void add_powers(cell_sums *sums, uint64_t x)
{
    sf_words_accumulate(sums->first, (uint64_t[]){x, 0}, 2);
    uint64_t high = 0, carry = 0;
    const uint64_t low = sf_words_multiply_add(x, x, &high);
    sf_words_accumulate(sums->second, (uint64_t[]){low, high, 0}, 3);

    uint64_t cube[4] = {sf_words_multiply_add(low, x, &carry)};
    cube[1] = sf_words_multiply_add(high, x, &carry);
    cube[2] = carry;
    sf_words_accumulate(sums->third, cube, 4);

    carry = 0;
    uint64_t fourth[5] = {sf_words_multiply_add(low, low, &carry)};
    fourth[1] = sf_words_multiply_add(low, 2 * high, &carry);
    fourth[2] = sf_words_multiply_add(high, high, &carry);
    fourth[3] = carry;
    sf_words_accumulate(sums->fourth, fourth, 5);
}

/* These two return a value in units, and note in the sums what rounding took. */
static int64_t round_with_remainder(cell_frame frame, double value, double remainder,
                                    cell_sums *sums)
{
    const double units = (value - frame.origin) * frame.root * frame.root;
    const double more_units = remainder * frame.root * frame.root;
    sums->events |= HAD_REMAINDER;
    if (!(fabs(units) < 0x1p62 && fabs(more_units) < 0x1p61 && fabs(units + more_units) < 0x1p62)) {
        sums->events |= WAS_TOO_LARGE;
        return 0;
    }
    const double rest = units - rint(units) + more_units;
    sums->events |= rest != rint(rest) ? WAS_ROUNDED : 0;
    sums->fine += (uint64_t)llrint((rest - rint(rest)) * (1 << FINE_BITS));
    return llrint(units) + llrint(rest);
}

SF_SPECIALISED int64_t round_value(cell_frame frame, double value, cell_sums *sums)
{
    const double units = (value - frame.origin) * frame.root * frame.root;
    if (__builtin_expect(!(fabs(units) < 0x1p62), false)) {
        sums->events |= isnan(value) ? 0 : WAS_TOO_LARGE;
        return 0;
    }
    const int64_t whole = llrint(units);
    const double rest = units - (double)whole;
    sums->events |= islessgreater(rest, 0) ? WAS_ROUNDED : 0;
    /* The last bits of the sum are the nearest integer. */
    const double rounder = 0x1.8p52 / (1 << FINE_BITS);
    sums->fine += sf_bits_of(rest + rounder) - sf_bits_of(rounder);
    return whole;
}

SF_SPECIALISED void add_value(cell_sums *sums, double value, int64_t whole)
{
    if (__builtin_expect(isnan(value), false)) {
        sums->missing++;
        return;
    }
    const uint64_t key = sf_key_of(value);
    sums->zeros += key == sf_key_of(0);
    sf_extremes_note(sums->extremes, key);
    sf_words_accumulate(sums->magnitude, (uint64_t[]){(uint64_t)llabs(whole), 0}, 2);
    add_powers(sums, (uint64_t)whole + BIAS);
}

SF_SPECIALISED void fold_rows(sf_cell_columns columns, sf_batch batch, char *states,
                              bool has_remainders)
{
    enum { AHEAD = 16 };
    const size_t state_bytes = columns.count * CELL_BYTES;
    for (size_t r = 0; r < batch.count; r++) {
        const sf_routed_row *row = sf_batch_row(&batch, r);
        char *state = states + row->slot * state_bytes;
        const char *later =
            states + sf_batch_row(&batch, sf_min(r + AHEAD, batch.count - 1))->slot * state_bytes;
        const cell_frame *frames = (const cell_frame *)state;
        cell_sums *sums = (cell_sums *)(frames + columns.count);
        __builtin_prefetch(later + state_bytes - 1, 1);
        for (size_t c = 0; c < columns.count; c++, later += CELL_BYTES) {
            for (size_t line = 0; line < CELL_BYTES; line += SF_LINE_BYTES)
                __builtin_prefetch(later + line, 1);
            const double value = row->values[c];
            const double remainder =
                has_remainders && columns.remainders[c] ? row->values[columns.remainders[c]] : 0;
            add_value(&sums[c], value,
                      remainder != 0 ? round_with_remainder(frames[c], value, remainder, &sums[c])
                                     : round_value(frames[c], value, &sums[c]));
        }
    }
}

static void fold(const sf_cell_columns *columns, const sf_batch *batch, uint64_t *states)
{
    if (columns->has_remainders)
        fold_rows(*columns, *batch, (char *)states, true);
    else
        fold_rows(*columns, *batch, (char *)states, false);
}

static void combine(void *into, const void *from)
{
    cell_sums *a = into;
    const cell_sums *b = from;
    for (size_t i = 0; i < 2; i++)
        a->extremes[i] = b->extremes[i] > a->extremes[i] ? b->extremes[i] : a->extremes[i];
    a->missing += b->missing;
    a->zeros += b->zeros;
    a->events |= b->events;
    a->fine += b->fine;
    sf_words_add(a->magnitude, b->magnitude, 2);
    sf_words_add(a->first, b->first, 2);
    sf_words_add(a->second, b->second, 3);
    sf_words_add(a->third, b->third, 4);
    sf_words_add(a->fourth, b->fourth, 5);
}

/* An integer modulo 2³²⁰, lowest word first. */
enum { LONG_WORDS = 5 };
typedef struct {
    uint64_t words[LONG_WORDS];
} long_integer;

static long_integer long_of(const uint64_t *words, size_t count)
{
    long_integer number = {{0}};
    memcpy(number.words, words, count * sizeof *words);
    return number;
}

SF_SPECIALISED void add_multiple(long_integer *to, const long_integer *other, uint64_t factor)
{
    uint64_t lows[LONG_WORDS], highs[LONG_WORDS];
#pragma GCC unroll 5
    for (size_t i = 0; i < LONG_WORDS; i++) {
        uint64_t product[2];
        sf_words_multiply(other->words[i], factor, product);
        lows[i] = product[0];
        highs[i] = product[1];
    }
    sf_words_add(to->words, lows, LONG_WORDS);
    sf_words_add(to->words + 1, highs, LONG_WORDS - 1);
}

SF_SPECIALISED long_integer negative(long_integer number)
{
    for (size_t i = 0; i < LONG_WORDS; i++) number.words[i] = ~number.words[i];
    sf_words_add(number.words, (uint64_t[LONG_WORDS]){1}, LONG_WORDS);
    return number;
}

/* Of number · 2^exponent, to at least 64 bits. */
SF_SPECIALISED sf_double_double value_of(const long_integer *number, int exponent)
{
    size_t top = 1;
    for (size_t i = 2; i < LONG_WORDS; i++)
        top = number->words[i] != -(number->words[i - 1] >> 63) ? i : top;
    const uint64_t high = number->words[top], low = number->words[top - 1];
    const double middle = (double)(int64_t)((high & 0xffff) << 32 | low >> 32);
    const sf_double_double upper = two_sum((double)((int64_t)high >> 16) * 0x1p80, middle * 0x1p32);
    return sf_dd_scaled(two_sum(upper.high, upper.low + (uint32_t)low),
                        exponent + 64 * ((int)top - 1));
}

/* Fills powers[k] = Σ(centre − x)ᵏ, exactly, and returns that integer near the mean. */
SF_SPECIALISED uint64_t centre_powers(const cell_sums *sums, uint64_t count, size_t highest,
                                      long_integer powers[SF_POWERS + 1])
{
    const sf_word_pair total = (sf_word_pair)sums->first[1] << 64 | sums->first[0];
    const uint64_t centre = (uint64_t)((total + count / 2) / count);
    powers[0] = long_of(&count, 1);
    powers[1] = negative(long_of(sums->first, 2));
    powers[2] = long_of(sums->second, 3);
    powers[3] = negative(long_of(sums->third, 4));
    powers[4] = long_of(sums->fourth, 5);
#pragma GCC unroll 4
    for (size_t first = 1; first <= highest; first++) {
#pragma GCC unroll 4
        for (size_t k = highest; k >= first; k--) add_multiple(&powers[k], &powers[k - 1], centre);
    }
    return centre;
}

/* Sets the counts and the extremes, and returns whether more is needed. */
static bool start_moments(const cell_sums *sums, int64_t rows, sf_group_moments *moments)
{
    const int64_t count = (int64_t)((uint64_t)rows - sums->missing);
    *moments = (sf_group_moments){.count = count, .missing = (int64_t)sums->missing};
    if (count <= 0) return false;
    moments->zeros = (int64_t)sums->zeros;
    moments->min = sf_value_of(sf_extremes_least(sums->extremes));
    moments->max = sf_value_of(sf_extremes_greatest(sums->extremes));
    return isfinite(moments->min) && isfinite(moments->max) &&
           (moments->min < moments->max || sums->events & HAD_REMAINDER);
}

static bool is_accurate(const void *frame, const void *cell, int64_t rows, size_t pass)
{
    const double root = ((const cell_frame *)frame)->root;
    const cell_sums *sums = cell;
    sf_group_moments moments;
    if (pass > 0 || !start_moments(sums, rows, &moments)) return true;
    if (sums->events & WAS_TOO_LARGE) return false;
    /* Values that underflow leave no trace of their rounding. */
    if (!(sums->events & WAS_ROUNDED)) return fmax(moments.max, -moments.min) * root * root >= 1;
    /* The extremes alone add half the square of the range to the sum of squares. */
    const double range =
        (moments.max - moments.min) * root * root / (double)(UINT64_C(1) << SPREAD_BITS);
    const double least = moments.count > 16 ? (double)moments.count / 16 : 1;
    if (range * range >= 2 * least) return true;
    long_integer powers[SF_POWERS + 1];
    centre_powers(sums, (uint64_t)moments.count, 2, powers);
    return value_of(&powers[2], -2 * SPREAD_BITS).high >= least;
}

/* The distances from an origin other than 0 are exact, as no value is over twice as large. */
static void improve_frame(void *frame, const void *cell, int64_t rows)
{
    const cell_sums *sums = cell;
    sf_group_moments moments;
    if (!start_moments(sums, rows, &moments)) return;
    const double min = moments.min, max = moments.max;
    const double origin = min > 0 && max / 2 <= min ? min : max < 0 && min / 2 >= max ? max : 0;
    const double reach = fmax(max - origin, origin - min);
    *(cell_frame *)frame =
        frame_of(origin, sf_exponent_of(sums->events & HAD_REMAINDER ? 2 * (reach + 1024) : reach));
}

static sf_group_moments moments_of(const void *own, const void *cell, int64_t rows)
{
    const cell_frame *frame = own;
    const cell_sums *sums = cell;
    sf_group_moments moments;
    if (!start_moments(sums, rows, &moments)) {
        if (moments.count > 0)
            sf_group_moments_set_constant(&moments, dd_of((double)moments.count, 0));
        return moments;
    }
    const int exponent = sf_group_moments_exponent(&moments);
    const int unit = -2 * (sf_exponent_of(frame->root) - 1) - exponent;
    long_integer powers[SF_POWERS + 1];
    const int64_t centre =
        (int64_t)(centre_powers(sums, (uint64_t)moments.count, SF_POWERS, powers) - BIAS);
    sf_double_double about[SF_POWERS + 1] = {dd_of((double)moments.count, 0)};
    for (int k = 1; k <= SF_POWERS; k++)
        about[k] = dd_scale(value_of(&powers[k], k * unit), k % 2 ? -1 : 1);
    about[1] = dd_add(about[1], dd_of(sf_scaled((double)(int64_t)sums->fine, unit - FINE_BITS), 0));

    const int64_t last_bits = centre & 1023;
    const sf_double_double offset = two_sum((double)(centre - last_bits), (double)last_bits);
    sf_group_moments_set_sums(
        &moments, dd_add(dd_of(sf_scaled(frame->origin, -exponent), 0), sf_dd_scaled(offset, unit)),
        about);
    const long_integer magnitude = long_of(sums->magnitude, 2);
    moments.magnitude = moments.min < 0 && moments.max > 0
                            ? value_of(&magnitude, unit)
                            : dd_scale(moments.sum, moments.min < 0 ? -1 : 1);
    return moments;
}

const sf_cell_arithmetic sf_integer_cells = {
    .frame_words = sizeof(cell_frame) / sizeof(uint64_t),
    .sum_words = sizeof(cell_sums) / sizeof(uint64_t),
    .guess_frame = guess_frame,
    .fold = fold,
    .combine = combine,
    .is_accurate = is_accurate,
    .improve_frame = improve_frame,
    .moments = moments_of,
};
