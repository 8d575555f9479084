/* Shards of synthetic rows on one rank, made without files or MPI. */
#ifndef SF_TOOLS_SYNTHETIC_H
#define SF_TOOLS_SYNTHETIC_H

#include "trees/shards.h"

/* Of every seven features, the second has missing values, the third levels, and the fourth nearly
 * always the same value. */
typedef struct {
    size_t rows, features, bins, block_rows, threads;
    sf_loss loss;
    bool has_weights;
    double held_out; /* the share of the rows */
} sf_synthetic_shape;

typedef struct {
    sf_team team;
    sf_traffic traffic;
    sf_kernels kernels;
    sf_table table;
    sf_context context;
    sf_boosted_model model; /* without trees, and with margins of 0 */
    sf_shards *shards;
} sf_synthetic;

/* The same shape gives the same rows. */
sf_synthetic *sf_synthetic_create(sf_synthetic_shape shape);
void sf_synthetic_destroy(sf_synthetic *problem);

/* Whether the two have the same bits in all their margins. */
bool sf_synthetic_margins_agree(const sf_synthetic *a, const sf_synthetic *b);

#endif
