/* The columns of a linear model. They come from its terms: first each feature, as a number or as an
 * indicator for every level, and then the splines, polynomials and interactions that the job lists.
 * The targets follow them. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_DESIGN_H
#define SF_MODEL_LINEAR_DESIGN_H

#include "model/linear/term_syntax.h"
#include "rows/levels.h"
#include "rows/reader.h"

typedef struct {
    size_t feature;
    bool has_levels;
    const sf_basis *basis; /* or null */
    size_t width;          /* its levels, the functions of its basis, or 1 */
} sf_design_factor;

/* A product of factors. It has a cell for each combination of their levels, and a part for each
 * combination of their functions; in both, the first factor varies fastest. A feature that does not
 * stand by itself in the model has no parts. */
typedef struct {
    size_t cells, parts;
    size_t factor_count;
    sf_design_factor factors[SF_MAX_FACTORS];
} sf_design_term;

/* The columns of one part of a term, one for each cell. A row has at most one entry among them. */
typedef struct {
    const sf_design_term *term;
    size_t part;
    size_t first, width;
    bool has_levels, has_values; /* some factors have levels; some are numeric */
    bool is_keyed;               /* so wide that it is summed by cell, and never as dense columns */
} sf_design_block;

/* What a design has beside its features. */
typedef struct {
    sf_strings texts;    /* of the terms; borrowed */
    size_t term_columns; /* how many features, the last, are read only for those terms */
} sf_design_formula;

typedef struct {
    const sf_levels *levels;
    sf_design_formula formula;
    size_t feature_count;
    size_t count, target_count;
    size_t term_count, block_count, basis_count;
    sf_design_term *terms;
    sf_design_block *blocks;
    sf_basis *bases;
    size_t keyed_count; /* the columns of keyed blocks */

    size_t *starts;   /* [term_count + 1] the first column of each */
    size_t *block_of; /* [count] */
    size_t *features; /* [count + target_count] the feature or target that best stands for each */
} sf_design;

/* Refuses terms that do not suit the columns. Free the design, whatever the outcome. */
sf_status sf_design_create_with(const sf_levels *levels, sf_design_formula formula,
                                sf_design *design, sf_error *error);

/* Accepts {0}. */
void sf_design_free(sf_design *design);

/* Null if no block is keyed. */
const sf_design_block *sf_design_widest_keyed(const sf_design *design);

static inline const sf_design_block *sf_design_block_of(const sf_design *design, size_t column)
{
    return &design->blocks[design->block_of[column]];
}

/* Whether it is an indicator. */
bool sf_design_is_level(const sf_design *design, size_t column);

/* Whether tied knots have left the block without a function. */
bool sf_design_block_is_idle(const sf_design_block *block);

/* The level of a term's factor in a cell, or its function in a part. */
size_t sf_design_index(const sf_design_term *term, size_t factor, size_t cell, size_t part);

/* Such as "x", "shop=A", "spline(age, 5)[2]" or "shop=A:x". The caller frees it. */
char *sf_design_name(const sf_design *design, size_t column);

/* The feature's name, or the term as it is written. */
const char *sf_design_term_name(const sf_design *design, size_t term);

/* [count + target_count] Each column's place in a design of the same terms with fewer levels, or
 * SF_NOT_FOUND. The caller frees it. */
size_t *sf_design_origins(const sf_design *design, const sf_design *part);

/* A block's entries in a tile. Arrays are [padded]. A row that lacks a factor, or has an unknown
 * level, is in the cell `width` with the value 1; in a block without levels, its value is NaN. */
typedef struct {
    const int32_t *cells; /* null without levels */
    const double *values; /* null for indicators */
} sf_block_rows;

typedef struct {
    int32_t cells[SF_MAX_TILE_ROWS];
    double values[SF_MAX_TILE_ROWS];
} sf_block_space;

/* The arrays are the tile's own, or built in `space`. */
sf_block_rows sf_design_rows(const sf_design_block *block, const sf_tile *tile,
                             sf_block_space *space);

/* One column for a tile, either the tile's own or built in `space`, [padded]. Where a factor is
 * missing it holds `fill`; a NaN there stands for "do not care", and saves the copy. */
const double *sf_design_column(const sf_design *design, const sf_tile *tile, size_t column,
                               double fill, double *space);

#endif
