/* A fitted linear model, as much of it as predictions need. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_PREDICTOR_H
#define SF_MODEL_LINEAR_PREDICTOR_H

#include "model/linear/effects.h"
#include "model/linear/family.h"
#include "model/linear/terms.h"
#include "model/predictor.h"

/* What sf_linear_model_type loads. */
typedef struct {
    sf_linear_terms terms;
    sf_distribution distribution;
    size_t outputs;       /* the targets, or a multinomial's classes */
    double *coefficients; /* [outputs][design.count] */
    double *intercepts;
    const sf_record *results;
    sf_effects effects;
} sf_linear_model;

/* The family and the link that a model's results name. */
sf_distribution sf_linear_load_family(const sf_record *results, sf_error *error);

/* Brings `margins`, [rows][outputs], to the scale of the target. */
void sf_linear_respond(sf_distribution distribution, size_t outputs, size_t rows, double *margins);

extern const sf_model_type sf_linear_model_type, sf_grouped_linear_model_type;

#endif
