/* All of a linear model but its coefficients. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_TERMS_H
#define SF_MODEL_LINEAR_TERMS_H

#include "model/linear/design.h"

/* The part that a design column plays. Checkpoints and results store these numbers. */
typedef enum {
    SF_FITTED = 0,
    SF_REFERENCE = 1, /* other columns stand for it, when there is no penalty */
    SF_UNSEEN = 2     /* no row that was used has it: its level counts as missing */
} sf_column_role;

/* Arrays are [design.count]. */
typedef struct {
    sf_design design;
    int64_t *roles;
    double *fills; /* what stands in for a missing value, or NaN */

    size_t offset;           /* its column in a tile, or SF_NOT_FOUND */
    const char *offset_name; /* borrowed, or null */
} sf_linear_terms;

/* For a job's rows: all fitted, with no fills, and with bases that are yet to be found. `texts` may
 * be null, and must outlive the terms. Free them whatever the outcome. */
sf_status sf_linear_terms_create(const sf_levels *levels, const sf_schema *schema,
                                 const sf_strings *texts, sf_linear_terms *terms, sf_error *error);

/* Likewise for predictions, from a group that outlives them. */
sf_status sf_linear_terms_load(const sf_record *group, const sf_levels *levels,
                               sf_linear_terms *terms, sf_error *error);

/* Accepts {0}. */
void sf_linear_terms_free(sf_linear_terms *terms);

void sf_linear_terms_save(const sf_linear_terms *terms, sf_record *group);
sf_status sf_linear_terms_restore(sf_linear_terms *terms, const sf_record *group, sf_error *error);

/* Adds to `counts`, [design.count], the rows in each cell, of those whose `marks` are not 0. */
void sf_linear_terms_count(const sf_linear_terms *terms, const sf_tile *tile, const double *marks,
                           int64_t *counts);

/* From such counts. References are chosen as by R's treatment contrasts. */
void sf_linear_terms_assign_roles(sf_linear_terms *terms, const int64_t *counts, bool intercept);

/* See sf_model_type. */
void sf_linear_terms_mark_unseen(const sf_linear_terms *terms, bool *unseen);

/* A design column of a tile with its fill where a value is missing, or a target less the offset.
 * It is the tile's own, or built in `space`, [padded]. `terms` is an sf_linear_terms. */
const double *sf_term_column(const void *terms, const sf_tile *tile, size_t column, double *space);

/* A block's part of the margin in a row that lacks it; NaN without fills. */
double sf_linear_terms_fill(const sf_linear_terms *terms, const sf_design_block *block,
                            const double *coefficients);

/* The margins, with the offset. `predictions` is [padded]: NaN for a row that lacks a feature and
 * has no fill for it. */
void sf_linear_predict(const sf_linear_terms *terms, const double *coefficients, double intercept,
                       const sf_tile *tile, double *predictions);

#endif
