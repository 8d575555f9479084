/* With V for the inverse Hessian, the design's own coefficients have the covariance T·V·Tᵀ. Here T
 * is B + U, where B leaves out the replaced columns and U has only those. The diagonal is that of
 * B·V·Bᵀ + (B + T)·V·Uᵀ, which takes one solve for each replaced column. */
#include "linear/glm/steps/precision.h"

#include <stdlib.h>

typedef struct {
    sf_stepper *stepper;
    const sf_penalty *penalty;
    bool *is_replaced; /* [columns] */
    size_t first;      /* of the output's parameters */
} inversion;

/* Vectors are [columns + 1], and belong to the output. The caller frees the result. */
static double *divide(const inversion *self, const double *side)
{
    const sf_glm *glm = self->stepper->glm;
    double *zeros = sf_alloc(3 * glm->parameters, sizeof *zeros);
    double *gradient = zeros + glm->parameters;
    memcpy(gradient + self->first, side, (glm->columns + 1) * sizeof *side);
    sf_newton_step step = {.changes = gradient + glm->parameters};
    self->stepper->kind->solve(self->stepper, &(sf_step_origin){self->penalty, zeros, gradient, 0},
                               &step);
    double *quotient = sf_copy(step.changes + self->first, glm->columns + 1, sizeof *quotient);
    free(zeros);
    return quotient;
}

static void multiply_by_t(const sf_glm *glm, double *vector)
{
    sf_substitutions_undo(&glm->substitutions, 1, vector);
    vector[glm->columns] = sf_glm_plain_intercept(glm, vector);
}

static void multiply_by_b(const inversion *self, double *vector)
{
    const sf_glm *glm = self->stepper->glm;
    for (size_t c = 0; c < glm->columns; c++)
        if (self->is_replaced[c]) vector[c] = 0;
    vector[glm->columns] = sf_glm_plain_intercept(glm, vector);
}

static double intercept_variance_under_b(const inversion *self)
{
    const sf_glm *glm = self->stepper->glm;
    double *row = sf_alloc(glm->columns + 1, sizeof *row);
    for (size_t c = 0; c < glm->columns; c++)
        row[c] = self->is_replaced[c] ? 0 : -sf_glm_origins(glm)[c];
    row[glm->columns] = 1;
    double *quotient = divide(self, row);
    multiply_by_b(self, quotient);
    const double variance = quotient[glm->columns];
    free(quotient);
    free(row);
    return variance;
}

static void add_replaced(const inversion *self, size_t column, double *variances)
{
    const sf_glm *glm = self->stepper->glm;
    double *unit = sf_alloc(glm->columns + 1, sizeof *unit);
    unit[column] = 1;
    double *by_t = divide(self, unit), *by_b = sf_copy(by_t, glm->columns + 1, sizeof *by_b);
    multiply_by_t(glm, unit);
    multiply_by_t(glm, by_t);
    multiply_by_b(self, by_b);
    for (size_t c = 0; c <= glm->columns; c++) variances[c] += unit[c] * (by_b[c] + by_t[c]);
    free(unit);
    free(by_t);
    free(by_b);
}

static void undo_for_output(const inversion *self, double *variances)
{
    const sf_glm *glm = self->stepper->glm;
    double *substituted = sf_copy(variances, glm->columns + 1, sizeof *variances);
    if (substituted[glm->columns] > 0) variances[glm->columns] = intercept_variance_under_b(self);
    for (size_t c = 0; c < glm->columns; c++)
        if (self->is_replaced[c]) variances[c] = 0;
    for (size_t c = 0; c < glm->columns; c++)
        if (self->is_replaced[c] && substituted[c] > 0) add_replaced(self, c, variances);
    for (size_t c = 0; c <= glm->columns; c++)
        if (substituted[c] == 0) variances[c] = 0;
    free(substituted);
}

void sf_precision_find(sf_stepper *stepper, const sf_penalty *penalty, sf_precision *precision)
{
    const sf_glm *glm = stepper->glm;
    const sf_substitutions *substitutions = &glm->substitutions;
    stepper->kind->invert(stepper, penalty, precision);
    if (substitutions->count == 0) return;
    inversion self = {stepper, penalty, sf_alloc(glm->columns, sizeof(bool)), 0};
    for (size_t s = 0; s < substitutions->count; s++)
        self.is_replaced[substitutions->columns[s]] = true;
    for (; self.first < glm->parameters; self.first += glm->columns + 1)
        undo_for_output(&self, precision->variances + self.first);
    if (precision->condition > 0)
        precision->condition = fmax(precision->condition, *substitutions->growth);
    free(self.is_replaced);
}
