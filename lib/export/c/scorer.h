/* One model of an exported file. Nothing here is collective. */
#ifndef SF_EXPORT_C_SCORER_H
#define SF_EXPORT_C_SCORER_H

#include "export/c/row.h"

typedef struct {
    const sf_record *results; /* the model's group */
    const sf_schema *schema;
    const sf_levels *levels;
    size_t offset; /* its variable, or SF_NOT_FOUND; the features are the first variables */
    sf_c_row *row; /* takes any further variables */
} sf_c_model;

/* Appends `void score_NAME(const double *variables, double *outputs)` and all that it needs, where
 * NAME is that of the model's group. Returns the number of outputs. */
typedef size_t sf_c_scorer(const sf_c_model *model, sf_buffer *source, sf_error *error);
sf_c_scorer sf_c_write_linear, sf_c_write_trees;

#endif
