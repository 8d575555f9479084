#include "histograms/cells.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/generic/double_double.h"
#include "table/table.h"

/* Digit 0 starts at 2^ORIGIN, so that weights of usual sizes and their squares fit one line. */
enum { DIGIT_BITS = 48, ORIGIN = -16 };
#define DIGIT_MASK ((UINT64_C(1) << DIGIT_BITS) - 1)

/* The most bits of a term in a first digit: SF_MAX_ROWS of them stay below a full word. */
enum { FIRST_DIGIT_BITS = 21 };

/* The digits of any weight and its square lie within this of digit 0. */
enum { FARTHEST_DIGIT = 5 };

/* Threads share the work on more cells than this. */
enum { SHARED_CELLS = 4096 };

/* The digit that holds the bit for 2^exponent. */
static int digit_of_bit(int exponent)
{
    return (int)floor((double)(exponent - ORIGIN) / DIGIT_BITS);
}

static int lowest_bit(int digit)
{
    return digit * DIGIT_BITS + ORIGIN;
}

static sf_digit_span span_for(double least, double greatest)
{
    if (greatest == 0) return (sf_digit_span){0, 1};
    const int top = digit_of_bit(ilogb(greatest) + DIGIT_BITS - FIRST_DIGIT_BITS);
    return (sf_digit_span){top, top - digit_of_bit(ilogb(least) + 1 - DBL_MANT_DIG) + 1};
}

void sf_digit_spans_for(sf_size_range weights, sf_digit_span spans[SF_CELL_SUMS])
{
    spans[SF_WEIGHT_SUM] = span_for(weights.least, weights.greatest);
    spans[SF_SQUARE_SUM] =
        span_for(weights.least * weights.least, weights.greatest * weights.greatest);
}

double sf_cell_layout_size(const sf_cell_layout *layout)
{
    double size = 1;
    for (size_t a = 0; a < layout->axis_count; a++) size *= (double)layout->extents[a];
    return size;
}

/* Where the digits of a sum start within a cell. */
static size_t start_of(const sf_cell_layout *layout, sf_cell_sum sum)
{
    size_t start = 1;
    for (sf_cell_sum before = 0; before < sum; before++)
        start += (size_t)layout->spans[before].count;
    return start;
}

size_t sf_cell_layout_words(const sf_cell_layout *layout)
{
    const size_t used = start_of(layout, SF_CELL_SUMS);
    return used > 1 ? sf_round_up(used, SF_CUT_WORDS) : used;
}

static size_t cell_count(const sf_cells *cells)
{
    return cells->words ? (size_t)sf_cell_layout_size(&cells->layout) : 0;
}

static size_t word_count(const sf_cells *cells)
{
    return cell_count(cells) * sf_cell_layout_words(&cells->layout);
}

static int lowest_digit(sf_digit_span span)
{
    return span.top - span.count + 1;
}

void sf_cell_layout_widen(sf_cell_layout *layout, const sf_digit_span spans[SF_CELL_SUMS])
{
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        const sf_digit_span other = spans[sum],
                            own = layout->spans[sum].count ? layout->spans[sum] : other;
        if (other.count == 0) continue;
        const int top = own.top > other.top ? own.top : other.top;
        const int lowest =
            lowest_digit(own) < lowest_digit(other) ? lowest_digit(own) : lowest_digit(other);
        layout->spans[sum] = (sf_digit_span){top, top - lowest + 1};
    }
}

static void widen_layout(void *into, const void *from)
{
    sf_cell_layout_widen(into, ((const sf_cell_layout *)from)->spans);
}

void sf_cell_layout_agree(sf_cell_layout *layout, const sf_team *team)
{
    sf_team_combine(team, layout, 1, sizeof *layout, widen_layout);
}

void sf_cells_clear(sf_cells *cells)
{
    free(cells->memory);
    *cells = (sf_cells){0};
}

/* Empty cells, which start at a line of the cache. */
static sf_cells create_cells(sf_cell_layout layout)
{
    const size_t words = sf_cell_layout_words(&layout), line = SF_CUT_WORDS * sizeof(int64_t);
    char *memory = sf_alloc_dense(((size_t)sf_cell_layout_size(&layout) + 1) * words +
                                      2 * (size_t)SF_CUT_WORDS,
                                  sizeof(int64_t));
    return (sf_cells){layout, memory, (int64_t *)(memory + -(uintptr_t)memory % line) + words, 0};
}

void sf_cells_cover(sf_cells *cells, const sf_cell_layout *needed)
{
    sf_cells larger = {.layout = *needed};
    sf_cell_layout_widen(&larger.layout, cells->layout.spans);
    bool grows = !cells->words ||
                 start_of(&larger.layout, SF_CELL_SUMS) > start_of(&cells->layout, SF_CELL_SUMS);
    for (size_t a = 0; a < needed->axis_count; a++) {
        const size_t extent = cells->layout.extents[a];
        /* Levels may keep coming, and each move of the cells takes as long as they are many. */
        const size_t roomy = sf_max(needed->extents[a], extent + extent / 4);
        grows |= needed->extents[a] > extent;
        larger.layout.extents[a] = needed->extents[a] > extent ? roomy : extent;
    }
    if (!grows) return;
    larger = create_cells(larger.layout);
    sf_cells_add(&larger, cells, (const uint32_t *[SF_MAX_HISTOGRAM_AXES]){NULL});
    sf_cells_clear(cells);
    *cells = larger;
}

/* Leaves all digits but the first from −2⁴⁷ to 2⁴⁷ − 1, which is one way to write each sum. */
static void carry_cell(const sf_cell_layout *layout, int64_t *cell)
{
    const int64_t unit = INT64_C(1) << DIGIT_BITS;
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        int64_t *digits = cell + start_of(layout, sum);
        for (int i = layout->spans[sum].count - 1; i > 0; i--) {
            const int64_t carry = (digits[i] + unit / 2) >> DIGIT_BITS;
            digits[i - 1] += carry;
            digits[i] -= carry * unit;
        }
    }
}

/* For the words of a cell from `first`. */
static sf_digit_cut cut_for(const sf_cell_layout *layout, size_t first)
{
    sf_digit_cut cut = {.masks = {first == 0 ? 1 : 0}}; /* the count; padding takes no bits */
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        for (int i = 0; i < layout->spans[sum].count; i++) {
            const size_t word = start_of(layout, sum) + (size_t)i - first;
            if (word >= SF_CUT_WORDS) continue;
            cut.powers[word] = sum == SF_SQUARE_SUM ? 2 : 1;
            cut.lowest[word] = lowest_bit(layout->spans[sum].top - i);
            cut.masks[word] = DIGIT_MASK;
        }
    }
    return cut;
}

void sf_cells_add_rows(sf_cells *cells, const sf_kernels *kernels, const int32_t *indices,
                       const double *weights, size_t count)
{
    _Static_assert(SF_MAX_TILE_ROWS * DIGIT_MASK < SF_FULL_DIGIT,
                   "a tile must not overflow a word");
    const size_t words = sf_cell_layout_words(&cells->layout);
    assert((weights != NULL) == (words > 1));
    int64_t *const all = cells->words, *const spare = all - words;
#pragma GCC unroll 8
    for (size_t r = 0; !weights && r < count; r++) all[indices[r]]++;
    bool is_full = false;
    for (size_t first = 0; weights && first < words; first += SF_CUT_WORDS) {
        const sf_digit_cut cut = cut_for(&cells->layout, first);
        is_full |= kernels->add_digits((sf_weighted_cells){all + first, (ptrdiff_t)words}, indices,
                                       weights, count, &cut);
    }
    for (size_t r = 0; is_full && r < count; r++)
        carry_cell(&cells->layout, all + indices[r] * (ptrdiff_t)words);
    cells->missing += *spare;
    memset(spare, 0, words * sizeof *spare);
}

static void add_cell(const sf_cell_layout *layout, int64_t *into, const sf_cell_layout *own,
                     const int64_t *from)
{
    into[0] += from[0];
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        const size_t start = start_of(layout, sum), own_start = start_of(own, sum);
        const int above = layout->spans[sum].top - own->spans[sum].top;
        for (int i = 0; i < own->spans[sum].count; i++)
            into[start + (size_t)(above + i)] += from[own_start + (size_t)i];
    }
    carry_cell(layout, into);
}

void sf_cells_add(sf_cells *into, const sf_cells *from,
                  const uint32_t *const places[SF_MAX_HISTOGRAM_AXES])
{
    const sf_cell_layout layout = into->layout, own = from->layout;
    const size_t words = sf_cell_layout_words(&layout), own_words = sf_cell_layout_words(&own);
    const size_t end = word_count(from);
    size_t place[SF_MAX_HISTOGRAM_AXES] = {0};
    into->missing += from->missing;
    for (size_t at = 0; at < end; at += own_words) {
        if (from->words[at] > 0) {
            size_t index = 0;
            for (size_t a = 0; a < own.axis_count; a++)
                index = index * layout.extents[a] + (places[a] ? places[a][place[a]] : place[a]);
            add_cell(&layout, into->words + index * words, &own, from->words + at);
        }
        for (size_t a = own.axis_count; a-- > 0 && ++place[a] == own.extents[a];) place[a] = 0;
    }
}

bool sf_cell_layouts_match(const sf_cell_layout *a, const sf_cell_layout *b)
{
    bool match = a->axis_count == b->axis_count;
    for (size_t i = 0; match && i < a->axis_count; i++) match = a->extents[i] == b->extents[i];
    for (sf_cell_sum sum = 0; match && sum < SF_CELL_SUMS; sum++)
        match =
            a->spans[sum].top == b->spans[sum].top && a->spans[sum].count == b->spans[sum].count;
    return match;
}

void sf_cells_absorb(sf_cells *into, sf_cells *from, size_t threads)
{
    if (!into->words) {
        *into = *from;
        *from = (sf_cells){0};
    }
    const sf_cell_layout layout = into->layout;
    const size_t words = sf_cell_layout_words(&layout), count = cell_count(into);
#pragma omp parallel for num_threads(threads) if (count > SHARED_CELLS)
    for (size_t i = 0; i < count; i++) {
        int64_t *cell = into->words + i * words;
        for (size_t w = 0; from->words && w < words; w++) cell[w] += from->words[i * words + w];
        if (*cell > 0) carry_cell(&layout, cell);
    }
    into->missing += from->missing;
    sf_cells_clear(from);
}

void sf_cells_reduce(sf_cells *cells, const sf_team *team)
{
    if (team->size == 1) return;
    assert(team->size <= SF_MAX_CELL_RANKS);
    const size_t words = sf_cell_layout_words(&cells->layout), end = word_count(cells);
    sf_team_sum(team, &cells->missing, 1);
    sf_team_sum(team, cells->words, end);
    for (size_t at = 0; words > 1 && at < end; at += words)
        if (cells->words[at]) carry_cell(&cells->layout, cells->words + at);
}

void sf_cells_save(const sf_cells *cells, sf_record *group)
{
    int64_t spans[SF_CELL_SUMS][2];
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        spans[sum][0] = cells->layout.spans[sum].top;
        spans[sum][1] = cells->layout.spans[sum].count;
    }
    sf_record_put_integers(group, "spans", spans, sizeof spans / sizeof **spans);
    sf_record_put_integer(group, "missing", cells->missing);
    sf_record_put_integers(group, "words", cells->words, word_count(cells));
}

static sf_status load_spans(const sf_record *group, sf_cell_layout *layout, sf_error *error)
{
    int64_t spans[SF_CELL_SUMS][2];
    if (sf_record_read(group, "spans", SF_INTEGERS, spans, sizeof spans / sizeof **spans, error))
        return error->status;
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        const int64_t top = spans[sum][0], count = spans[sum][1];
        if (top < -FARTHEST_DIGIT || top > FARTHEST_DIGIT || count < 0 ||
            count > top + FARTHEST_DIGIT + 1)
            return sf_record_reject("spans", error);
        layout->spans[sum] = (sf_digit_span){(int)top, (int)count};
    }
    return SF_OK;
}

static bool is_sound(const sf_cells *cells)
{
    const size_t words = sf_cell_layout_words(&cells->layout), end = word_count(cells);
    bool sound = cells->missing >= 0 && cells->missing <= SF_MAX_ROWS;
    for (size_t at = 0; at < end; at++)
        sound &= (uint64_t)cells->words[at] + SF_FULL_DIGIT < 2 * SF_FULL_DIGIT;
    for (size_t at = 0; at < end; at += words)
        sound &= cells->words[at] >= 0 && cells->words[at] <= SF_MAX_ROWS;
    return sound;
}

sf_status sf_cells_load(const sf_record *group, sf_cell_layout layout, sf_cells *cells,
                        sf_error *error)
{
    *cells = (sf_cells){0};
    const int64_t missing = sf_record_integer(group, "missing", error);
    if (load_spans(group, &layout, error)) return error->status;
    const size_t count = (size_t)sf_cell_layout_size(&layout) * sf_cell_layout_words(&layout);
    const sf_record *words = sf_record_get(group, "words", SF_INTEGERS, count, error);
    if (error->status) return error->status;
    *cells = create_cells(layout);
    cells->missing = missing;
    if (count > 0) memcpy(cells->words, words->integers, count * sizeof *cells->words);
    return is_sound(cells) ? SF_OK : sf_record_reject("words", error);
}

/* Of digits that were carried, so that none cancels more than half of those before it. */
static double value_of(const int64_t *digits, sf_digit_span span, double lowest_unit)
{
    sf_double_double sum = {0, 0};
    double unit = lowest_unit;
    for (int i = span.count - 1; i > 0; i--, unit *= 0x1p48)
        sum = dd_add(sum, dd_of((double)digits[i] * unit, 0));
    const int64_t last_bits = *digits & 1023;
    return dd_add(sum, dd_scale(two_sum((double)(*digits - last_bits), (double)last_bits), unit))
        .high;
}

void sf_cells_write(const sf_cells *cells, bool weighted, size_t threads, sf_record *group)
{
    const sf_cell_layout *layout = &cells->layout;
    const size_t words = sf_cell_layout_words(layout), count = cell_count(cells);
    int64_t *counts =
        sf_record_array(group, "counts", SF_INTEGERS, layout->axis_count, layout->extents)
            ->integers;
    sf_record_put_integer(group, "missing", cells->missing);
    static const char *const names[] = {"sum_weights", "sum_squared_weights"};
    double *sums[SF_CELL_SUMS] = {NULL}, units[SF_CELL_SUMS];
    for (sf_cell_sum sum = 0; weighted && sum < SF_CELL_SUMS; sum++) {
        sums[sum] =
            sf_record_array(group, names[sum], SF_DOUBLES, layout->axis_count, layout->extents)
                ->doubles;
        units[sum] = ldexp(1, lowest_bit(lowest_digit(layout->spans[sum])));
    }
#pragma omp parallel for num_threads(threads) if (count > SHARED_CELLS)
    for (size_t i = 0; i < count; i++) {
        const int64_t *cell = cells->words + i * words;
        counts[i] = *cell;
        for (sf_cell_sum sum = 0; weighted && *cell > 0 && sum < SF_CELL_SUMS; sum++)
            sums[sum][i] = value_of(cell + start_of(layout, sum), layout->spans[sum], units[sum]);
    }
}
