/* How rows find their leaves in one tree. The splits that most rows pass are *steps*, which all
 * rows take together, and which leave each with a label. Any others are *forks*, which
 * the rows that reach them take one by one. Nothing here is collective. */
#ifndef SF_MODEL_TREES_ROUTE_H
#define SF_MODEL_TREES_ROUTE_H

#include "core/dictionary.h"
#include "model/trees/tree.h"

/* The number of a leaf, or the complement of that of a fork. */
typedef int32_t sf_place;

typedef struct {
    uint32_t column;
    uint32_t goes_left; /* its number in an sf_set_pool */
    sf_place sides[2];
} sf_fork;

/* The distinct sets of bins of many forks, which are few enough to stay in cache. Starts as {0}. */
typedef struct {
    sf_dictionary numbers;
    sf_bin_set *sets;
} sf_set_pool;

void sf_set_pool_free(sf_set_pool *pool);

typedef struct {
    size_t step_count, fork_count;
    sf_step *steps;
    sf_fork *forks;
    sf_place *places;    /* [labels] where each leads; if to a leaf, that has the label's number */
    sf_bin_set final[2]; /* the labels that lead to a leaf */
    uint32_t *nodes;     /* of the leaves */
    double *values;      /* of the leaves */
} sf_route;

/* The caller gives each step its condition, which is that of splits[step]. */
sf_route sf_route_plan(const sf_tree *tree, sf_set_pool *pool,
                       const sf_branch *splits[SF_MAX_STEPS]);
void sf_route_free(sf_route *route);

/* At most SF_MASK_ROWS rows on their way down one tree. */
typedef struct {
    _Alignas(sf_row_mask) sf_place leaves[SF_MASK_ROWS]; /* of all rows, once they have arrived */
    sf_place places[SF_MASK_ROWS];                       /* of those that are at a fork */
    uint16_t rows[SF_MASK_ROWS + 4];                     /* which those are */
    size_t count;
} sf_descent;

/* The first takes `count` rows through the steps, and the second through the forks. Those are
 * fetched meanwhile, so a caller does well to start several trees before it finishes one. */
void sf_route_start(const sf_route *route, const sf_kernels *kernels, const sf_row_mask *conditions,
                    size_t count, sf_descent *descent);
void sf_route_finish(const sf_route *route, const sf_set_pool *pool, sf_binned_rows rows,
                     sf_descent *descent);

#endif
