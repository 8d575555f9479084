/* From a merged Gram matrix of the design to a linear model: choosing and scaling the columns, the
 * one or two solves, and the way back to the data's own units. */
#ifndef SF_LINEAR_FIT_H
#define SF_LINEAR_FIT_H

#include "linear/gram.h"
#include "linear/linear.h"
#include "linear/model.h"

typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    sf_linear_model *model;

    /* The design columns that are solved for, and then the target: [count + 1] each. */
    size_t count;
    int64_t *columns;
    double *centres, *scales, *penalties, *tolerances;

    double *preconditioner; /* between the two passes, and else null */
    sf_record *report;      /* what /linear says of the fit, beside the model */
} sf_fit;

sf_fit sf_fit_create(const sf_context *context, const sf_linear_settings *settings,
                     sf_linear_model *model);
void sf_fit_free(sf_fit *fit);

/* Collective. The model's roles are set. Either completes the model, or leaves a preconditioner. */
sf_status sf_fit_first(sf_fit *fit, const sf_gram *gram, sf_error *error);

/* Builds the count + 1 columns of the second pass in `panel`, [count + 1][tile stride]. `used` is 1
 * for the rows that count, and else 0. */
void sf_fit_precondition(const sf_fit *fit, const sf_tile *tile, const double *used, double *panel);

/* Collective. Completes the model from the Gram matrix of those columns. */
void sf_fit_second(sf_fit *fit, const sf_gram *gram);

void sf_fit_save(const sf_fit *fit, sf_record *state);
sf_status sf_fit_restore(sf_fit *fit, const sf_record *state, sf_error *error);

#endif
