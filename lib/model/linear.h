/* A fitted linear model, as much of it as predictions need. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_H
#define SF_MODEL_LINEAR_H

#include "model/family.h"
#include "model/predictor.h"
#include "model/terms.h"

/* The family and the link that a model's results name. */
sf_distribution sf_linear_load_family(const sf_record *results, sf_error *error);

/* Brings `margins`, [rows][outputs], to the scale of the target. */
void sf_linear_respond(sf_distribution distribution, size_t outputs, size_t rows, double *margins);

extern const sf_model_type sf_linear_model_type, sf_grouped_linear_model_type;

#endif
