/* The two ways to sum the powers of one column in one group, which is called a cell. Neither
 * depends on the order of the rows. A cell's frame is the origin and the unit of its values; if a
 * pass shows that the frame loses digits, the group gets a better one and another pass. Not
 * collective. */
#ifndef SF_STATS_GROUPED_CELLS_H
#define SF_STATS_GROUPED_CELLS_H

#include "stage/keyed/router.h"
#include "stats/grouped/moments.h"

/* A routed row has the values of the columns, and then some remainders. A state has the frames of
 * the columns, and then their sums. */
typedef struct {
    const sf_kernels *kernels;
    size_t count;
    size_t *remainders;  /* [count] the place of each column's in a row, or 0 if it can have none */
    bool has_remainders; /* some column can */
    size_t weight;       /* its place, or SF_NOT_FOUND */
} sf_cell_columns;

/* Some of a column's finite values. */
typedef struct {
    double count, largest; /* the second is a magnitude */
    double mean, squares;  /* of the distances from the mean */
} sf_cell_sample;

typedef struct {
    size_t frame_words, sum_words;
    bool by_blocks; /* see sf_route_plan */

    void (*guess_frame)(void *frame, const sf_cell_sample *sample);
    void (*fold)(const sf_cell_columns *columns, const sf_batch *batch, uint64_t *states);
    void (*combine)(void *into, const void *from);

    /* For the functions below, `rows` are the group's. The first tells whether the sums have all
     * their digits, and the second changes the frame so that the next sums will have more. */
    bool (*is_accurate)(const void *frame, const void *sums, int64_t rows, size_t pass);
    void (*improve_frame)(void *frame, const void *sums, int64_t rows);
    sf_group_moments (*moments)(const void *frame, const void *sums, int64_t rows);
} sf_cell_arithmetic;

enum { SF_LINE_BYTES = 64 };

/* For a state that will soon be changed. */
static inline void sf_fetch_ahead(const void *state, size_t bytes)
{
    for (size_t byte = 0; byte < bytes + SF_LINE_BYTES - 8; byte += SF_LINE_BYTES)
        __builtin_prefetch((const char *)state + byte, 1);
}

/* Rounds each value to an integer of 62 bits, and sums its powers exactly. It takes no weights. */
extern const sf_cell_arithmetic sf_integer_cells;

/* Sums each block's powers in doubles, about a point near the mean, and adds those to binned sums.
 * That is the quicker way if a block has many rows of each group. */
extern const sf_cell_arithmetic sf_binned_cells;

#endif
