/* The cells of one histogram: the count of each one's rows, and the exact sums of their weights and
 * squared weights.
 *
 * A sum is a row of integers, each for one 32-bit digit of its terms. No bit of a term is dropped,
 * so the order of the rows changes nothing, and weights of opposite signs cancel exactly. Cells
 * have only the digits that the weights so far have needed, and grow when others come. Only
 * `reduce` is collective. */
#ifndef SF_HISTOGRAMS_CELLS_H
#define SF_HISTOGRAMS_CELLS_H

#include "core/wide.h"
#include "histograms/axis.h"
#include "runtime/team.h"
#include "store/record.h"

typedef enum { SF_WEIGHT_SUM, SF_SQUARE_SUM, SF_CELL_SUMS } sf_cell_sum;

/* Digit i of `count` weighs 2^(32·(top − i)). The first takes only carries. */
typedef struct {
    int top, count;
} sf_digit_span;

/* The last axis varies fastest. A cell is its count and then the digits of each sum. */
typedef struct {
    size_t axis_count, extents[SF_MAX_HISTOGRAM_AXES];
    sf_digit_span spans[SF_CELL_SUMS];
} sf_cell_layout;

/* Starts as {0}. */
typedef struct {
    sf_cell_layout layout;
    int64_t *words;
    int64_t missing;   /* rows that are in no cell */
    int64_t uncarried; /* rows that were added since the digits were last carried */
} sf_cells;

/* What a row adds to the sums. */
typedef struct {
    sf_parts parts[SF_CELL_SUMS];
} sf_cell_terms;

/* Sets the `terms` of `count` > 0 rows, and the `spans` that hold them. The weights are within the
 * limits of sf_rows_signed_weights. */
void sf_cell_terms_of(const double *weights, size_t count, sf_cell_terms *terms,
                      sf_digit_span spans[SF_CELL_SUMS]);

/* A double, since it may be far too many. */
double sf_cell_layout_size(const sf_cell_layout *layout);

/* Of one cell. */
size_t sf_cell_layout_words(const sf_cell_layout *layout);

/* Widens the spans of a layout to take in `spans`. */
void sf_cell_layout_widen(sf_cell_layout *layout, const sf_digit_span spans[SF_CELL_SUMS]);

/* Collective. Widens them to take in those of all ranks. */
void sf_cell_layout_agree(sf_cell_layout *layout, const sf_team *team);

void sf_cells_clear(sf_cells *cells);

/* Makes the cells at least as large as `needed` in every way, and keeps what they hold. */
void sf_cells_cover(sf_cells *cells, const sf_cell_layout *needed);

/* Adds each row to the cell of its index, or counts it as missing if that is negative. `terms` is
 * null without weights. */
void sf_cells_add_rows(sf_cells *cells, const int32_t *indices, const sf_cell_terms *terms,
                       size_t count);

/* Adds the cells of `from` to those of `into`, which covers them. Place i on axis a goes to
 * places[a][i], or stays where places[a] is null. */
void sf_cells_add(sf_cells *into, const sf_cells *from,
                  const uint32_t *const places[SF_MAX_HISTOGRAM_AXES]);

/* Collective. Sums the cells of all ranks, which have one layout and came from sf_cells_add. */
void sf_cells_reduce(sf_cells *cells, const sf_team *team);

/* For cells that were reduced. `load` takes the extents from `layout`; clear its cells afterwards,
 * whatever the outcome. */
void sf_cells_save(const sf_cells *cells, sf_record *group);
sf_status sf_cells_load(const sf_record *group, sf_cell_layout layout, sf_cells *cells,
                        sf_error *error);

/* Writes `counts` and `missing`, and if `weighted` the sums. */
void sf_cells_write(const sf_cells *cells, bool weighted, sf_record *group);

#endif
