/* Finds the values at given places in the sorted order of several columns, without sorting or
 * moving the data.
 *
 * Values become integer keys, and each pass narrows some windows of them; see windows.h. Whatever
 * the data, a window shrinks at least 16-fold in a pass, so there are at most 16; with over 2¹⁸
 * places in all, 4-fold and 32. Weights take one more, the first, which finds how many digits their
 * exact sums need.
 *
 * Two short cuts, in fine_counts.h and candidates.h, often end it after two passes. A resumed pass
 * goes without them. With a guide, as in guided.h, it mostly ends after one, but may take one more
 * than the limit.
 *
 * Until `is_done`: `fold` every value, `merge`, and `narrow`. Only those last two are collective.
 */
#ifndef SF_STAGE_SELECTION_SELECTOR_H
#define SF_STAGE_SELECTION_SELECTOR_H

#include "stage/selection/guided.h"

/* What the first pass over the values finds in a column. */
typedef struct {
    double total, minus_infinite, plus_infinite; /* counts, or sums of weights */
    double least_finite, greatest_finite;        /* NaN if there is none */
} sf_census;

/* Gives the place wanted by a column's search number `index`; the column has values.
 *
 * Without weights, a place is from 0 to total − 1, and the search finds the values at the whole
 * places on either side. With weights it is a share from 0 to 1, and the search finds the least
 * value whose cumulative weight over the total, rounded once, reaches it; for 1, the greatest. */
typedef double sf_place_of(const void *context, const sf_census *census, size_t index);

typedef struct {
    size_t columns, searches; /* in each column; at most 2²⁸ in all */
    int64_t most_values;      /* in any column, on all ranks */
    bool weighted;
    sf_place_of *place_of;
    const void *context;
    const sf_kernels *kernels;
    size_t threads;
    double spare_bytes; /* as in sf_context */
} sf_selector_plan;

/* The neighbours of a place if `found`, and until then bounds on them. NaN without values. */
typedef struct {
    double low, high;
    bool found;
} sf_bracket;

typedef struct sf_selector sf_selector;

sf_selector *sf_selector_create(sf_selector_plan plan);

/* Accepts null. */
void sf_selector_destroy(sf_selector *self);

/* An upper bound on its memory, with that many `copies` of what `save` writes. */
double sf_selector_bytes(sf_selector_plan plan, size_t copies);

/* Whether the coming pass is the first over the values, and can be guided. */
bool sf_selector_takes_guide(const sf_selector *self);

/* Before any of it is folded, alike on all ranks. `classes` is [columns]. The counts that `fold`
 * gets must then be the padded rows of a tile. */
void sf_selector_guide(sf_selector *self, const sf_classes *classes);

/* From the end of a guided pass until the job stops; else null. */
const sf_guided *sf_selector_guided_pass(const sf_selector *self);

/* Whether the coming pass, unless it is guided, has the short cut of fine_counts.h. */
bool sf_selector_counts_finely(const sf_selector *self);

/* With weights, a thread gives those of some rows here before it folds their columns. */
void sf_selector_weigh(sf_selector *self, size_t thread, const double *weights, size_t count);

/* Skips NaN, and values of weight 0. `weights` is null unless the plan is weighted; the others are
 * from 1e-30 to 1e30. Threads may call this at once. They may share a column's buckets, and wait
 * least if they take the columns in different orders. */
void sf_selector_fold(sf_selector *self, size_t thread, size_t column, const double *values,
                      const double *weights, size_t count);

void sf_selector_merge(sf_selector *self, const sf_team *team);

/* Ends a pass. Fails, alike on all ranks, if it did not see the same values as the one before. */
sf_status sf_selector_narrow(sf_selector *self, const sf_team *team, sf_error *error);

bool sf_selector_is_done(const sf_selector *self);

/* Null until it is known. */
const sf_census *sf_selector_census(const sf_selector *self, size_t column);

sf_bracket sf_selector_bracket(const sf_selector *self, size_t column, size_t index);

/* The value at a place, between its neighbours. An infinite neighbour gives that infinity, and two
 * that differ give NaN. */
double sf_interpolate(double low, double high, double place);

/* Once it is done: the value at a search's place. */
double sf_selector_value(const sf_selector *self, size_t column, size_t index);

/* `restore` follows `create` with the same plan, but for its threads and kernels. */
void sf_selector_save(const sf_selector *self, sf_record *state);
sf_status sf_selector_restore(sf_selector *self, const sf_record *state, sf_error *error);

#endif
