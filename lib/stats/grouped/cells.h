/* The two ways to sum the powers of one column in one group, which is called a cell. Neither
 * depends on the order of the rows. A cell's frame is the origin and the unit of its values; if a
 * pass shows that the frame loses digits, the group gets a better one and another pass. Not
 * collective. */
#ifndef SF_STATS_GROUPED_CELLS_H
#define SF_STATS_GROUPED_CELLS_H

#include "stage/keyed/arithmetic.h"
#include "stats/grouped/moments.h"

/* A routed row has the values of the columns, and then some remainders. */
typedef struct {
    const sf_kernels *kernels;
    size_t count, width; /* the second is of a row */
    size_t *remainders;  /* [count] the place of each column's in a row, or 0 if it can have none */
    size_t weight;       /* its place, or SF_NOT_FOUND */
    int64_t most_rows;   /* of a group */
} sf_cell_columns;

/* Some of a column's finite values. */
typedef struct {
    double count, largest; /* the second is a magnitude */
    double mean, squares;  /* of the distances from the mean */
} sf_cell_sample;

/* The functions on states serve those of sf_keyed_arithmetic. */
typedef struct {
    size_t frame_words; /* of a cell */
    bool by_blocks;     /* see sf_route_plan */
    void (*guess_frame)(void *frame, const sf_cell_sample *sample);

    /* A shape with the sizes of a state, and the rows to hold. */
    sf_keyed_shape (*lay_out)(const sf_cell_columns *columns);

    /* `frames` are those of all columns. `shared_frames` is null unless every group has those. */
    void (*start)(const sf_cell_columns *columns, void *state, int64_t rows, const void *frames);
    void (*fold)(const sf_cell_columns *columns, const void *shared_frames, const sf_batch *batch,
                 uint64_t *states);
    void (*combine)(const sf_cell_columns *columns, void *into, const void *from);
    bool (*advance)(const sf_cell_columns *columns, size_t pass, void *state);

    /* Sets the first moments to those of column `c` in up to SF_CELL_BLOCK groups. */
    void (*settle)(const sf_cell_columns *columns, const sf_keyed_group *groups, size_t count,
                   size_t c, sf_moment_block *moments);
} sf_cell_arithmetic;

enum { SF_LINE_BYTES = 64 };

/* For a state that will soon be changed. */
static inline void sf_fetch_ahead(const void *state, size_t bytes)
{
    for (size_t byte = 0; byte < bytes + SF_LINE_BYTES - 8; byte += SF_LINE_BYTES)
        __builtin_prefetch((const char *)state + byte, 1);
}

/* Adds the powers of each value to sums in fixed point. It takes no weights. */
extern const sf_cell_arithmetic sf_limb_cells;

/* Sums each block's powers in doubles, about a point near the mean, and adds those to binned sums.
 * That is the quicker way if a block has many rows of each group. */
extern const sf_cell_arithmetic sf_binned_cells;

#endif
