/* Which rows each fold of a cross-validation is fitted to, and which it is scored on. Nothing here
 * is collective.
 *
 * Every training row belongs to one part. Without an order there is a part for each fold, which is
 * scored on that part and fitted to the others. With an order there is one part more, and fold k is
 * fitted to the parts up to k and scored on the next. stage/folding.h takes the passes that find
 * the parts. */
#ifndef SF_ROWS_FOLDS_H
#define SF_ROWS_FOLDS_H

#include "rows/view.h"

enum { SF_MAX_FOLDS = 1000 };

typedef enum {
    SF_DEALT_FOLDS,   /* each class's rows are dealt out evenly, and at random */
    SF_GROUPED_FOLDS, /* whole groups go, in a random order, to the part with the fewest rows */
    SF_ORDERED_FOLDS  /* parts follow each other in time, and equal times share one */
} sf_fold_kind;

typedef struct {
    const sf_table *table;
    sf_fold_kind kind;
    size_t count;
    size_t classes; /* 1 if the target has none */
    uint64_t seed;

    /* If dealt, [blocks + 1][classes] the rows before each block, and then [classes] the part that
     * gets the first of the rows left over. If grouped, the part for each hash of a group. */
    int64_t *places;
    double *cuts; /* [count] if ordered: the last time in each part but the last */
} sf_folds;

/* The table's columns decide the kind. The cuts are for the caller to set. */
sf_folds sf_folds_create(const sf_table *table, size_t count, size_t classes, int64_t seed);
void sf_folds_free(sf_folds *folds); /* accepts {0} */

static inline size_t sf_folds_parts(const sf_folds *folds)
{
    return folds->count + (folds->kind == SF_ORDERED_FOLDS);
}

static inline size_t sf_fold_scored_part(const sf_folds *folds, size_t fold)
{
    return fold + (folds->kind == SF_ORDERED_FOLDS);
}

static inline bool sf_fold_is_fitted_to(const sf_folds *folds, size_t fold, size_t part)
{
    return folds->kind == SF_ORDERED_FOLDS ? part <= fold : part != fold;
}

/* Folds without an order are settled from tallies of all training rows, which add. `classes` is
 * [rows], or null if there is one; a share counts as the nearer class. */
size_t sf_folds_tally_count(const sf_folds *folds);
void sf_folds_tally(const sf_folds *folds, const sf_rows *rows, const double *classes,
                    int64_t *tallies);

/* Refuses fewer rows or groups than folds. */
sf_status sf_folds_settle(sf_folds *folds, const int64_t *tallies, sf_error *error);

/* For ordered folds: sets `times`, [rows], with NaN outside the training rows. Refuses a training
 * row that has none. */
sf_status sf_folds_times(const sf_folds *folds, const sf_rows *rows, double *times,
                         sf_error *error);

/* Sets `parts`, [rows], for the training rows. A thread gives it every tile of a block in order,
 * with its own `dealt`, [classes]. */
void sf_folds_assign(const sf_folds *folds, const sf_rows *rows, const double *classes,
                     int64_t *dealt, uint16_t *parts);

#endif
