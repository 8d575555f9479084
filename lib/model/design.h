/* The columns of a linear model: each numeric feature, and an indicator for every level of the
 * others. The targets follow them. Nothing here is collective. */
#ifndef SF_MODEL_DESIGN_H
#define SF_MODEL_DESIGN_H

#include "rows/levels.h"
#include "rows/reader.h"

typedef struct {
    const sf_levels *levels;
    size_t feature_count;
    size_t count, target_count;
    size_t *starts;   /* [features + targets + 1] the first column of each */
    size_t *features; /* [count + target_count] the feature or target behind each column */
} sf_design;

sf_design sf_design_create(const sf_levels *levels);
void sf_design_free(sf_design *design);

bool sf_design_is_level(const sf_design *design, size_t column);

/* "name", or "name=level". The caller frees it. */
char *sf_design_name(const sf_design *design, size_t column);

/* [count + target_count] Each column's place in a design of the same features with fewer levels, or
 * SF_NOT_FOUND. The caller frees it. */
size_t *sf_design_origins(const sf_design *design, const sf_design *part);

/* One column for a tile, either the tile's own or built in `space`, [padded]. Where the feature is
 * missing it holds `fill`; a NaN there stands for "do not care", and saves the copy. */
const double *sf_design_column(const sf_design *design, const sf_tile *tile, size_t column,
                               double fill, double *space);

#endif
