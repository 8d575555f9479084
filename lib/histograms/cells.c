#include "histograms/cells.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "table/table.h"

/* A term has so many digits, and a sum one more for its carries. */
enum { TERM_DIGITS = 3 };

/* The digits of any weight and its square lie within this of the digit for 1. */
enum { FARTHEST_DIGIT = 9 };

/* So many digits, each below 2³², leave a word room for one more tile or one carried sum. */
enum { MOST_UNCARRIED = 1 << 30 };

void sf_cell_terms_of(const double *weights, size_t count, sf_cell_terms *terms,
                      sf_digit_span spans[SF_CELL_SUMS])
{
    size_t first = 0;
    while (first < count && weights[first] == 0) first++;
    /* A weight of 0 adds zeros to digits that are needed anyway. */
    const double other = first < count ? weights[first] : 1;
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        const sf_parts zero = {
            .top = sf_parts_of(sum == SF_SQUARE_SUM ? other * other : other, 0).top};
        int highest = zero.top, lowest = zero.top;
        for (size_t r = 0; r < count; r++) {
            const double term = sum == SF_SQUARE_SUM ? weights[r] * weights[r] : weights[r];
            const sf_parts parts = term == 0 ? zero : sf_parts_of(term, 0);
            highest = parts.top > highest ? parts.top : highest;
            lowest = parts.top < lowest ? parts.top : lowest;
            terms[r].parts[sum] = parts;
        }
        spans[sum] = (sf_digit_span){highest + 1, highest - lowest + 1 + TERM_DIGITS};
    }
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
    return start_of(layout, SF_CELL_SUMS);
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
    free(cells->words);
    *cells = (sf_cells){0};
}

void sf_cells_cover(sf_cells *cells, const sf_cell_layout *needed)
{
    sf_cells larger = {.layout = *needed};
    sf_cell_layout_widen(&larger.layout, cells->layout.spans);
    bool grows = !cells->words ||
                 sf_cell_layout_words(&larger.layout) > sf_cell_layout_words(&cells->layout);
    for (size_t a = 0; a < needed->axis_count; a++) {
        const size_t extent = cells->layout.extents[a];
        /* Levels may keep coming, and each move of the cells takes as long as they are many. */
        const size_t roomy = sf_max(needed->extents[a], extent + extent / 4);
        grows |= needed->extents[a] > extent;
        larger.layout.extents[a] = needed->extents[a] > extent ? roomy : extent;
    }
    if (!grows) return;
    larger.words = sf_alloc_dense((size_t)sf_cell_layout_size(&larger.layout) *
                                      sf_cell_layout_words(&larger.layout),
                                  sizeof *larger.words);
    sf_cells_add(&larger, cells, (const uint32_t *[SF_MAX_HISTOGRAM_AXES]){NULL});
    sf_cells_clear(cells);
    *cells = larger;
}

/* Leaves all digits but the first from 0 to 2³² − 1, which is one way to write each sum. */
static void carry_cell(const sf_cell_layout *layout, int64_t *cell)
{
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
        int64_t *digits = cell + start_of(layout, sum);
        for (int i = layout->spans[sum].count - 1; i > 0; i--) {
            digits[i - 1] += digits[i] >> SF_DIGIT_BITS;
            digits[i] &= UINT32_MAX;
        }
    }
}

static void carry(sf_cells *cells)
{
    const size_t words = sf_cell_layout_words(&cells->layout), end = word_count(cells);
    for (size_t at = 0; words > 1 && at < end; at += words)
        if (cells->words[at]) carry_cell(&cells->layout, cells->words + at);
    cells->uncarried = 0;
}

static void add_weighted_rows(sf_cells *cells, const int32_t *indices, const sf_cell_terms *terms,
                              size_t count)
{
    const size_t words = sf_cell_layout_words(&cells->layout);
    int64_t *const all = cells->words;
    ptrdiff_t units[SF_CELL_SUMS]; /* where a cell has, or would have, the digit for 1 */
    for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++)
        units[sum] = (ptrdiff_t)start_of(&cells->layout, sum) + cells->layout.spans[sum].top;
    for (size_t r = 0; r < count; r++) {
        if (indices[r] < 0) continue;
        int64_t *cell = all + (size_t)indices[r] * words;
        cell[0]++;
        for (sf_cell_sum sum = 0; sum < SF_CELL_SUMS; sum++) {
            const sf_parts parts = terms[r].parts[sum];
            int64_t *digits = cell + (units[sum] - parts.top);
            for (size_t i = 0; i < TERM_DIGITS; i++) digits[i] += parts.part[i];
        }
    }
    cells->uncarried += (int64_t)count;
    if (cells->uncarried >= MOST_UNCARRIED) carry(cells);
}

void sf_cells_add_rows(sf_cells *cells, const int32_t *indices, const sf_cell_terms *terms,
                       size_t count)
{
    int32_t missing = 0;
#pragma omp simd reduction(+ : missing)
    for (size_t r = 0; r < count; r++) missing += indices[r] < 0;
    cells->missing += missing;
    if (terms) {
        add_weighted_rows(cells, indices, terms, count);
        return;
    }
    assert(sf_cell_layout_words(&cells->layout) == 1);
    int64_t *const counts = cells->words;
    for (size_t r = 0; r < count; r++)
        if (indices[r] >= 0) counts[indices[r]]++;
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

void sf_cells_reduce(sf_cells *cells, const sf_team *team)
{
    if (team->size > 1) {
        sf_team_sum(team, &cells->missing, 1);
        sf_team_sum(team, cells->words, word_count(cells));
    }
    if (team->size > 1 || cells->uncarried > 0) carry(cells);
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

/* A count is of rows, and so is the most that they can carry into a digit. */
static bool is_sound(const sf_cells *cells)
{
    const size_t words = sf_cell_layout_words(&cells->layout), end = word_count(cells);
    bool sound = cells->missing >= 0 && cells->missing <= SF_MAX_ROWS;
    for (size_t at = 0; at < end; at++)
        sound &= cells->words[at] >= -SF_MAX_ROWS && cells->words[at] <= SF_MAX_ROWS;
    for (size_t at = 0; at < end; at += words) sound &= cells->words[at] >= 0;
    return sound;
}

sf_status sf_cells_load(const sf_record *group, sf_cell_layout layout, sf_cells *cells,
                        sf_error *error)
{
    *cells = (sf_cells){.missing = sf_record_integer(group, "missing", error)};
    if (load_spans(group, &layout, error)) return error->status;
    const size_t count = (size_t)sf_cell_layout_size(&layout) * sf_cell_layout_words(&layout);
    const sf_record *words = sf_record_get(group, "words", SF_INTEGERS, count, error);
    if (error->status) return error->status;
    cells->layout = layout;
    cells->words = sf_copy(words->integers, count, sizeof *cells->words);
    return is_sound(cells) ? SF_OK : sf_record_reject("words", error);
}

void sf_cells_write(const sf_cells *cells, bool weighted, sf_record *group)
{
    static const char *const names[] = {"sum_weights", "sum_squared_weights"};
    const sf_cell_layout *layout = &cells->layout;
    const size_t words = sf_cell_layout_words(layout), count = cell_count(cells);
    int64_t *counts =
        sf_record_array(group, "counts", SF_INTEGERS, layout->axis_count, layout->extents)
            ->integers;
    for (size_t i = 0; i < count; i++) counts[i] = cells->words[i * words];
    sf_record_put_integer(group, "missing", cells->missing);
    for (sf_cell_sum sum = 0; weighted && sum < SF_CELL_SUMS; sum++) {
        const sf_digit_span span = layout->spans[sum];
        const int64_t *digits = cells->words + start_of(layout, sum);
        double *sums =
            sf_record_array(group, names[sum], SF_DOUBLES, layout->axis_count, layout->extents)
                ->doubles;
        for (size_t i = 0; i < count; i++)
            if (counts[i] > 0)
                sums[i] = sf_wide_value(sf_wide_of_parts(digits + i * words, span.count, span.top));
    }
}
