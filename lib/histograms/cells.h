/* The cells of one histogram: the count of each one's rows, and the exact sums of their weights and
 * squared weights.
 *
 * A sum is a row of integers, each for one 48-bit digit of its terms. No bit of a term is dropped,
 * so the order of the rows changes nothing, and weights of opposite signs cancel exactly. Cells
 * have only the digits that the weights so far have needed, and grow when others come. Only
 * `reduce` is collective. */
#ifndef SF_HISTOGRAMS_CELLS_H
#define SF_HISTOGRAMS_CELLS_H

#include "histograms/axis.h"
#include "runtime/team.h"
#include "store/record.h"

/* The digits of so many ranks add up without overflow. */
enum { SF_MAX_CELL_RANKS = 1 << 16 };

typedef enum { SF_WEIGHT_SUM, SF_SQUARE_SUM, SF_CELL_SUMS } sf_cell_sum;

/* Digit i of `count` weighs 2^(48·(top − i) − 16). The first has room for all carries. */
typedef struct {
    int top, count;
} sf_digit_span;

/* The last axis varies fastest. A cell is its count and then the digits of each sum; with those, it
 * is filled up to whole lines of the cache. */
typedef struct {
    size_t axis_count, extents[SF_MAX_HISTOGRAM_AXES];
    sf_digit_span spans[SF_CELL_SUMS];
} sf_cell_layout;

/* Starts as {0}. */
typedef struct {
    sf_cell_layout layout;
    void *memory; /* with a spare cell before the words */
    int64_t *words;
    int64_t missing; /* rows that are in no cell */
} sf_cells;

/* Sets the spans that hold weights of those sizes, which sf_rows_signed_weights would accept. */
void sf_digit_spans_for(sf_size_range weights, sf_digit_span spans[SF_CELL_SUMS]);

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

/* Adds each of a tile's rows to the cell of its index, or counts it as missing if that is −1.
 * `indices` has SF_LOOKAHEAD more entries. `weights` is null, or within the cells' spans. */
void sf_cells_add_rows(sf_cells *cells, const sf_kernels *kernels, const int32_t *indices,
                       const double *weights, size_t count);

/* Adds the cells of `from` to those of `into`, which covers them. Place i on axis a goes to
 * places[a][i], or stays where places[a] is null. */
void sf_cells_add(sf_cells *into, const sf_cells *from,
                  const uint32_t *const places[SF_MAX_HISTOGRAM_AXES]);

bool sf_cell_layouts_match(const sf_cell_layout *a, const sf_cell_layout *b);

/* As sf_cells_add, where no cell moves. `into` has the same layout, or is {0} and then takes the
 * memory over. It clears `from`. */
void sf_cells_absorb(sf_cells *into, sf_cells *from, size_t threads);

/* Collective. Sums the cells of all ranks, which have one layout and came from those two. */
void sf_cells_reduce(sf_cells *cells, const sf_team *team);

/* For cells that were reduced. `load` takes the extents from `layout`; clear its cells afterwards,
 * whatever the outcome. */
void sf_cells_save(const sf_cells *cells, sf_record *group);
sf_status sf_cells_load(const sf_record *group, sf_cell_layout layout, sf_cells *cells,
                        sf_error *error);

/* Writes `counts` and `missing`, and if `weighted` the sums. */
void sf_cells_write(const sf_cells *cells, bool weighted, size_t threads, sf_record *group);

#endif
