/* A fitted linear model, as much of it as predictions need. Nothing here is collective. */
#ifndef SF_LINEAR_MODEL_H
#define SF_LINEAR_MODEL_H

#include "linear/design.h"

/* The part that a design column plays. Checkpoints and results store these numbers. */
typedef enum {
    SF_FITTED = 0,
    SF_REFERENCE = 1, /* the level that the intercept stands for */
    SF_UNSEEN = 2     /* a level that only dropped rows had: it counts as missing */
} sf_column_role;

typedef struct {
    sf_design design;
    int64_t *roles;       /* [design.count] */
    double *coefficients; /* [design.count], 0 unless fitted */
    double *fills;        /* [design.count] what stands in for a missing value, or NaN */
    double intercept;
} sf_linear_model;

/* All coefficients 0, and no fills. */
sf_linear_model sf_linear_model_create(const sf_levels *levels);
void sf_linear_model_free(sf_linear_model *model);

void sf_linear_model_save(const sf_linear_model *model, sf_record *group);
sf_status sf_linear_model_restore(sf_linear_model *model, const sf_record *group, sf_error *error);

/* `predictions` is [padded]: NaN for a row that lacks a feature and has no fill for it. */
void sf_linear_model_predict(const sf_linear_model *model, const sf_tile *tile,
                             double *predictions);

#endif
