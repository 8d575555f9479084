/* The first frame is a guess that suits most groups, so one pass is usually enough. A second pass
 * has each cell's own frame, from its extremes. So has at once a group whose rows are held. */
#include "core/memory.h"
#include "stage/summary.h"
#include "stats/grouped/cells.h"

/* A guess leaves room for values so many bits larger than were seen. */
enum { SPARE_BITS = 3 };

enum { MOST_HELD_ROWS = 16 };

/* The most by which an integer differs from its double. */
static const double largest_remainder = 1024;

typedef struct {
    double origin;
    int64_t exponent;
} cell_frame;

/* A state is the group's rows, and the frame of each cell; and then the sums of each cell. In a job
 * with long groups it goes on with the rows since the last carry, and the carries of each cell. */
enum {
    FRAME_WORDS = sizeof(cell_frame) / sizeof(uint64_t),
    SUM_WORDS = sizeof(sf_limb_sums) / sizeof(uint64_t)
};

static cell_frame *frames_of(const void *state)
{
    return (cell_frame *)((uint64_t *)state + 1);
}

static size_t sums_offset(const sf_cell_columns *columns, size_t c)
{
    return (1 + columns->count * FRAME_WORDS + c * SUM_WORDS) * sizeof(uint64_t);
}

static sf_limb_sums *sums_of(const sf_cell_columns *columns, const void *state, size_t c)
{
    return (sf_limb_sums *)((char *)state + sums_offset(columns, c));
}

static uint64_t *uncarried_rows(const sf_cell_columns *columns, const void *state)
{
    return (uint64_t *)sums_of(columns, state, columns->count);
}

static uint64_t *carries_of(const sf_cell_columns *columns, const void *state, size_t c)
{
    return uncarried_rows(columns, state) + 1 + c * SF_LIMB_SUMS;
}

static bool has_carries(const sf_cell_columns *columns)
{
    return columns->most_rows > SF_LIMB_TERMS;
}

static size_t sum_words(const sf_cell_columns *columns)
{
    return columns->count * SUM_WORDS +
           (has_carries(columns) ? 1 + columns->count * SF_LIMB_SUMS : 0);
}

static size_t state_words(const sf_cell_columns *columns)
{
    return 1 + columns->count * FRAME_WORDS + sum_words(columns);
}

static sf_keyed_shape lay_out(const sf_cell_columns *columns)
{
    return (sf_keyed_shape){.frame_words = state_words(columns) - sum_words(columns),
                            .sum_words = sum_words(columns),
                            .most_held_rows = MOST_HELD_ROWS};
}

/* Distances from the origin must be exact, and are for values within a factor of 2 of it. */
static void guess_frame(void *frame, const sf_cell_sample *sample)
{
    const int exponent = sf_exponent_of(sample->largest) + SPARE_BITS;
    const double deviation = sqrt(sample->squares / sample->count);
    const bool is_narrow = deviation > 0 && deviation < ldexp(1, exponent - 13) &&
                           sample->largest < 1.125 * fabs(sample->mean);
    const int near = sf_exponent_of(deviation) + 6;
    *(cell_frame *)frame =
        is_narrow ? (cell_frame){ldexp(rint(ldexp(sample->mean, -near)), near), near + 1}
                  : (cell_frame){0, exponent};
}

/* The origin is the extreme nearer to 0, if the distances from that are exact. */
static inline cell_frame own_frame(double min, double max, bool has_remainders)
{
    const double low = fabs(min), high = fabs(max);
    const double nearer = low < high ? low : high, farther = low > high ? low : high;
    const bool is_narrow = !((sf_bits_of(min) ^ sf_bits_of(max)) >> 63) & (farther <= 2 * nearer);
    const double size = sf_double_of(sf_bits_of(nearer) & -(uint64_t)is_narrow);
    /* Without a reach any exponent serves, and 1 spares a slow call. */
    const double reach = farther - size;
    const uint64_t bound = sf_bits_of(has_remainders ? 2 * (reach + largest_remainder) : reach);
    return (cell_frame){
        copysign(size, min),
        sf_exponent_of(sf_double_of(bound | (-(uint64_t)(bound == 0) & sf_bits_of(1))))};
}

static void start(const sf_cell_columns *columns, void *state, int64_t rows, const void *frames)
{
    *(int64_t *)state = rows;
    memcpy(frames_of(state), frames, columns->count * sizeof(cell_frame));
}

static void take_carries(const sf_cell_columns *columns, void *state)
{
    const uint64_t mask = (UINT64_C(1) << SF_LIMB_BITS) - 1;
    for (size_t c = 0; c < columns->count; c++) {
        for (size_t k = 0; k < SF_LIMB_SUMS; k++) {
            uint64_t *limbs = sums_of(columns, state, c)->limbs[k];
            limbs[0] += (uint64_t)((int64_t)limbs[1] >> SF_LIMB_BITS);
            carries_of(columns, state, c)[k] += (uint64_t)((int64_t)limbs[0] >> SF_LIMB_BITS);
            limbs[0] &= mask;
            limbs[1] &= mask;
        }
    }
    *uncarried_rows(columns, state) = 0;
}

static void count_rows(const sf_cell_columns *columns, void *state, size_t rows)
{
    if ((*uncarried_rows(columns, state) += rows) > SF_LIMB_TERMS - 2 * SF_LIMB_BATCH)
        take_carries(columns, state);
}

/* Once the terms are added, so that the next ones fit. */
static void make_room(const sf_cell_columns *columns, const sf_limb_terms *terms)
{
    for (size_t r = 0; terms->run_count == 0 && r < terms->count; r++)
        count_rows(columns, terms->states[r], 1);
    for (size_t run = 0, r = 0; run < terms->run_count; r = terms->run_ends[run++])
        count_rows(columns, terms->states[r], terms->run_ends[run] - r);
}

/* It gives up as soon as the runs are too short. */
static void find_runs(sf_limb_terms *terms)
{
    size_t runs = 0;
    terms->run_count = 0;
    for (size_t r = 0; r < terms->count; terms->run_ends[runs++] = r) {
        if (runs == SF_COUNT(terms->run_ends) || runs > 1 + r / SF_SHORTEST_LIMB_RUN) return;
        for (const char *state = terms->states[r]; r < terms->count && terms->states[r] == state;)
            r++;
    }
    terms->run_count = runs;
}

static void set_frame(sf_limb_terms *terms, size_t r, cell_frame frame)
{
    terms->origins[r] = frame.origin;
    terms->exponents[r] = frame.exponent;
}

/* Adds one column of the rows whose states the terms have. */
static void fold_column(const sf_cell_columns *columns, const sf_batch *rows, size_t c,
                        const cell_frame *shared, sf_limb_terms *restrict terms)
{
    const size_t count = terms->count, stride = rows->row_bytes / sizeof(double);
    const double *values = sf_batch_row(rows, 0)->values;
    const size_t remainder = columns->remainders[c];
#pragma GCC unroll 4
    for (size_t r = 0; r < count; r++) terms->values[r] = values[r * stride + c];
    uint64_t remainder_bits = 0;
    for (size_t r = 0; remainder && r < count; r++)
        remainder_bits |= sf_bits_of(terms->remainders[r] = values[r * stride + remainder]);
    terms->has_remainders = remainder_bits != 0;
    terms->has_one_frame = shared != NULL;
    if (shared) set_frame(terms, 0, shared[c]);
    for (size_t r = 0; !shared && r < count; r++)
        set_frame(terms, r, frames_of(terms->states[r])[c]);
    terms->offset = sums_offset(columns, c);
    columns->kernels->add_limbs(terms);
}

static void fold(const sf_cell_columns *columns, const void *shared_frames, const sf_batch *batch,
                 uint64_t *states)
{
    const size_t words = state_words(columns);
    sf_limb_terms terms = {0};
    for (sf_batch rest = *batch; rest.count > 0;) {
        terms.count = sf_min(SF_LIMB_BATCH, rest.count);
        const size_t known = sf_min(SF_COUNT(terms.states), rest.count);
        for (size_t r = 0; r < known; r++)
            terms.states[r] = (char *)(states + sf_batch_state_start(&rest, r, words));
        for (size_t r = known; r < SF_COUNT(terms.states); r++)
            terms.states[r] = terms.states[known - 1];
        find_runs(&terms);
        for (size_t c = 0; c < columns->count; c++)
            fold_column(columns, &rest, c, shared_frames, &terms);
        if (has_carries(columns)) make_room(columns, &terms);
        rest.rows += terms.count * rest.row_bytes;
        rest.count -= terms.count;
    }
}

static void combine(const sf_cell_columns *columns, void *into, const void *from)
{
    enum { ADDED_WORDS = offsetof(sf_limb_sums, extremes) / sizeof(uint64_t) };
    if (has_carries(columns)) take_carries(columns, into);
    uint64_t *own = (uint64_t *)sums_of(columns, into, 0);
    const uint64_t *more = (const uint64_t *)sums_of(columns, from, 0);
    for (size_t i = 0; i < sum_words(columns); i++) {
        const bool is_maximum = i < columns->count * SUM_WORDS && i % SUM_WORDS >= ADDED_WORDS;
        own[i] = !is_maximum ? own[i] + more[i] : more[i] > own[i] ? more[i] : own[i];
    }
    if (has_carries(columns)) take_carries(columns, into);
}

/* Returns whether more than those is needed. */
static bool get_extremes(const sf_limb_sums *sums, double *min, double *max)
{
    *min = sf_value_of(sf_extremes_least(sums->extremes));
    *max = sf_value_of(sf_extremes_greatest(sums->extremes));
    return isfinite(*min) && isfinite(*max) && (*min < *max || sums->with_remainder);
}

/* A term errs by 2⁻¹⁰³, or by so much of its size if the values are coarse. The fourth power about
 * the mean loses most by that, and the extremes alone add range⁴ / 8 to it. */
static bool is_accurate(cell_frame frame, const sf_limb_sums *sums)
{
    double min, max;
    if (!get_extremes(sums, &min, &max)) return true;
    const double slack = sums->with_remainder ? 2 * largest_remainder : 0;
    const double farthest =
        max - frame.origin > frame.origin - min ? max - frame.origin : frame.origin - min;
    const double reach = sf_scaled(farthest + slack, -(int)frame.exponent);
    const double range = sf_scaled(max - min - slack, -(int)frame.exponent);
    if (!(reach < 1 && range >= SF_COARSE_UNIT)) return false;
    const double share = sums->fine ? range : range / reach;
    return share * share * share * share >= 0x1p-48 * (double)sums->count;
}

static bool advance(const sf_cell_columns *columns, size_t pass, void *state)
{
    size_t good = 0;
    while (good < columns->count &&
           is_accurate(frames_of(state)[good], sums_of(columns, state, good)))
        good++;
    if (pass > 0 || good == columns->count) return false;
    for (size_t c = 0; c < columns->count; c++) {
        const sf_limb_sums *sums = sums_of(columns, state, c);
        double min, max;
        if (get_extremes(sums, &min, &max))
            frames_of(state)[c] = own_frame(min, max, sums->with_remainder);
    }
    memset(sums_of(columns, state, 0), 0, sum_words(columns) * sizeof(uint64_t));
    return true;
}

/* The held rows of some groups, in one list. Rows are listed a few at a time, so that small groups
 * of different sizes take the same branches. */
enum { LISTED_AT_ONCE = 4, MOST_LISTED = SF_CELL_BLOCK * MOST_HELD_ROWS + LISTED_AT_ONCE };
typedef struct {
    size_t count;
    const double *firsts[SF_CELL_BLOCK]; /* the values of each group's first row */
    uint16_t cells[MOST_LISTED], rows[MOST_LISTED];
} held_list;

static void list_rows(held_list *list, size_t cell, sf_held_rows held)
{
    list->firsts[cell] = held.values;
    size_t r = 0;
    do {
        for (size_t end = r + LISTED_AT_ONCE; r < end; r++) {
            list->cells[list->count + r] = (uint16_t)cell;
            list->rows[list->count + r] = (uint16_t)r;
        }
    } while (r < held.count);
    list->count += held.count;
}

static const double *listed_row(const sf_cell_columns *columns, const held_list *list, size_t i)
{
    return list->firsts[list->cells[i]] + list->rows[i] * columns->width;
}

static void frame_held_cells(const sf_cell_columns *columns, const held_list *list, size_t c,
                             sf_limb_block *cells)
{
    double min[SF_CELL_BLOCK], max[SF_CELL_BLOCK];
    bool has_remainders[SF_CELL_BLOCK] = {0};
    for (size_t i = 0; i < SF_CELL_BLOCK; i++) max[i] = -(min[i] = INFINITY);
    for (size_t i = 0; i < list->count; i++) {
        const double *row = listed_row(columns, list, i), value = row[c];
        const size_t cell = list->cells[i];
        min[cell] = value < min[cell] ? value : min[cell];
        max[cell] = value > max[cell] ? value : max[cell];
        if (columns->remainders[c]) has_remainders[cell] |= row[columns->remainders[c]] != 0;
    }
    for (size_t i = 0; i < SF_CELL_BLOCK; i++) {
        const cell_frame frame = own_frame(min[i], max[i], has_remainders[i]);
        cells->origins[i] = frame.origin;
        cells->exponents[i] = frame.exponent;
    }
}

/* For cells whose sums are empty. It sets the frames of all. */
static void sum_held_cells(const sf_cell_columns *columns, const held_list *list, size_t c,
                           sf_limb_block *cells)
{
    frame_held_cells(columns, list, c, cells);
    const size_t remainder = columns->remainders[c];
    sf_limb_terms terms = {.has_remainders = remainder != 0};
    for (size_t r = 0; r < SF_COUNT(terms.states); r++) terms.states[r] = (char *)cells->sums;
    for (size_t first = 0; first < list->count; first += terms.count) {
        terms.count = sf_min(SF_LIMB_BATCH, list->count - first);
        for (size_t r = 0; r < terms.count; r++) {
            const double *row = listed_row(columns, list, first + r);
            const size_t cell = list->cells[first + r];
            terms.values[r] = row[c];
            terms.remainders[r] = row[remainder];
            terms.states[r] = (char *)&cells->sums[cell];
            set_frame(&terms, r, (cell_frame){cells->origins[cell], cells->exponents[cell]});
        }
        columns->kernels->add_limbs(&terms);
    }
}

static void copy_cell(const sf_cell_columns *columns, const void *state, size_t c,
                      sf_limb_block *cells, size_t i)
{
    cells->rows[i] = *(const int64_t *)state;
    cells->origins[i] = frames_of(state)[c].origin;
    cells->exponents[i] = frames_of(state)[c].exponent;
    cells->sums[i] = *sums_of(columns, state, c);
    for (size_t k = 0; has_carries(columns) && k < SF_LIMB_SUMS; k++)
        cells->carries[k][i] = (int64_t)carries_of(columns, state, c)[k];
}

static void settle(const sf_cell_columns *columns, const sf_keyed_group *groups, size_t count,
                   size_t c, sf_moment_block *moments)
{
    _Alignas(SF_LINE_BYTES) sf_limb_block cells = {0};
    held_list list;
    list.count = 0;
    for (size_t i = 0; i < count; i++) {
        cells.rows[i] = (int64_t)groups[i].held.count;
        if (groups[i].held.values) list_rows(&list, i, groups[i].held);
    }
    if (list.count > 0) sum_held_cells(columns, &list, c, &cells);
    for (size_t i = 0; i < count; i++)
        if (!groups[i].held.values) copy_cell(columns, groups[i].state, c, &cells, i);
    columns->kernels->settle_limbs(&cells, moments);
}

const sf_cell_arithmetic sf_limb_cells = {
    .frame_words = FRAME_WORDS,
    .guess_frame = guess_frame,
    .lay_out = lay_out,
    .start = start,
    .fold = fold,
    .combine = combine,
    .advance = advance,
    .settle = settle,
};
