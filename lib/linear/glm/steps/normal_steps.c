#include "linear/glm/steps/normal_steps.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/normal.h"

typedef struct {
    sf_stepper base;
    sf_gram *open;    /* that this pass sums, or null */
    sf_gram *hessian; /* at the last point that stood; null before the first */
    int64_t rank;     /* the highest that it has had */
} normal_steps;

static void destroy(sf_stepper *stepper)
{
    normal_steps *self = (normal_steps *)stepper;
    sf_gram_destroy(self->open);
    sf_gram_destroy(self->hessian);
    free(self);
}

/* A wide matrix works on copies of the tiles, which belong to no batch. */
static sf_gram *create_gram(const sf_glm *glm)
{
    sf_gram_plan plan = sf_terms_gram_plan(glm->terms, glm->grid, glm->settings->intercept);
    plan.count = glm->columns;
    if (!plan.wide) {
        plan.column = sf_batch_column;
        plan.context = glm;
    }
    return sf_gram_create(glm->context, plan);
}

static sf_status plan(sf_stepper *stepper, const sf_step_origin *origin, const sf_newton_step *step,
                      bool wants_hessian, sf_error *error)
{
    (void)origin, (void)step, (void)error;
    normal_steps *self = (normal_steps *)stepper;
    sf_gram_destroy(self->open);
    self->open = wants_hessian || !self->hessian ? create_gram(stepper->glm) : NULL;
    return SF_OK;
}

static void fold(sf_stepper *stepper, const sf_glm_batch *batch, const sf_family_rows *weighed,
                 sf_workspace *space)
{
    const normal_steps *self = (normal_steps *)stepper;
    if (self->open) sf_batch_fold_gram(stepper->glm, batch, weighed->curvatures, space, self->open);
}

static void flush(sf_stepper *stepper)
{
    const normal_steps *self = (normal_steps *)stepper;
    if (self->open) sf_gram_flush(self->open);
}

static void merge(sf_stepper *stepper)
{
    const normal_steps *self = (normal_steps *)stepper;
    if (self->open) sf_gram_merge(self->open);
}

static const sf_gram *first_gram(const sf_stepper *stepper)
{
    return ((const normal_steps *)stepper)->open;
}

static void take(sf_stepper *stepper, const sf_step_origin *origin, const sf_step_origin *last)
{
    (void)origin, (void)last;
    normal_steps *self = (normal_steps *)stepper;
    if (!self->open) return;
    sf_gram_destroy(self->hessian);
    self->hessian = self->open;
    self->open = NULL;
}

/* The equations are of the columns themselves, and the parameters of the centred ones. */
static void solve(sf_stepper *stepper, const sf_step_origin *origin, sf_newton_step *step)
{
    normal_steps *self = (normal_steps *)stepper;
    const sf_glm *glm = stepper->glm;
    step->decrement = NAN;
    if (!self->hessian) return;
    const size_t ones = glm->columns;
    double *slopes = sf_copy(origin->gradient, ones + 1, sizeof *slopes), *changes = step->changes;
    for (size_t c = 0; c < ones; c++) {
        slopes[c] -= origin->penalty->l2[c] * origin->parameters[c];
        changes[c] = slopes[c] + glm->centres[c] * slopes[ones];
    }
    changes[ones] = slopes[ones];
    sf_normal *equations = sf_normal_create(self->hessian, origin->penalty->l2);
    sf_normal_solve(equations, changes, 1);
    for (size_t c = 0; c < ones; c++) changes[ones] += glm->centres[c] * changes[c];

    step->decrement = 0;
    for (size_t i = 0; i <= ones; i++) step->decrement += changes[i] * slopes[i];
    const int64_t rank = (int64_t)sf_normal_rank(equations);
    step->has_lost_rank = rank < self->rank && !sf_linear_is_penalised(glm->settings);
    if (rank > self->rank) self->rank = rank;
    sf_normal_destroy(equations);
    free(slopes);
}

static void invert(sf_stepper *stepper, const sf_penalty *penalty, sf_precision *precision)
{
    (void)penalty;
    const normal_steps *self = (normal_steps *)stepper;
    const sf_glm *glm = stepper->glm;
    if (!self->hessian) return;
    sf_normal *equations = sf_normal_create(self->hessian, NULL);
    double *diagonal = sf_normal_inverse_diagonal(equations);
    memcpy(precision->variances, diagonal, glm->parameters * sizeof *diagonal);
    precision->rank = sf_normal_rank(equations) + glm->settings->intercept;
    precision->condition = sf_normal_condition(equations);
    free(diagonal);
    sf_normal_destroy(equations);
}

static void save(const sf_stepper *stepper, sf_record *state)
{
    const normal_steps *self = (const normal_steps *)stepper;
    sf_record_put_integer(state, "rank", self->rank);
    if (self->open) sf_gram_save(self->open, sf_record_group(state, "open"));
    if (self->hessian) sf_gram_save(self->hessian, sf_record_group(state, "hessian"));
}

static sf_gram *restore_gram(const sf_glm *glm, const sf_record *saved, sf_error *error)
{
    if (!saved || error->status) return NULL;
    sf_gram *gram = create_gram(glm);
    sf_gram_absorb(gram, saved, glm->columns, NULL, error);
    return gram;
}

static sf_status restore(sf_stepper *stepper, const sf_record *state, sf_error *error)
{
    normal_steps *self = (normal_steps *)stepper;
    self->rank = sf_record_integer(state, "rank", error);
    self->open = restore_gram(stepper->glm, sf_record_find(state, "open"), error);
    self->hessian = restore_gram(stepper->glm, sf_record_find(state, "hessian"), error);
    return error->status;
}

sf_stepper *sf_normal_steps_create(const sf_glm *glm)
{
    static const sf_stepper_kind kind = {destroy, plan,  fold,   flush, merge,  first_gram,
                                         take,    solve, invert, save,  restore};
    normal_steps *self = sf_alloc(1, sizeof *self);
    self->base = (sf_stepper){&kind, glm};
    return &self->base;
}
