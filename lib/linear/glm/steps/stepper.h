/* How a fit finds its next step: the Hessian that it sums in a pass, and what it solves with that.
 * Each kind's own structure starts with an sf_stepper. Functions are collective unless they say
 * otherwise. */
#ifndef SF_LINEAR_GLM_STEPS_STEPPER_H
#define SF_LINEAR_GLM_STEPS_STEPPER_H

#include "linear/glm/steps/path.h"

typedef struct sf_stepper sf_stepper;

/* A point at which the rows have been measured. Arrays are [parameters]. */
typedef struct {
    const sf_penalty *penalty;
    const double *parameters;
    const double *gradient; /* of the log-likelihood */
    double information;     /* the sum of the rows' curvatures */
} sf_step_origin;

typedef struct {
    double *changes;     /* [parameters] */
    double decrement;    /* changesᵀ·Hessian·changes */
    bool is_provisional; /* it may be short of the model's minimum */
    bool has_lost_rank;  /* the curvature has vanished in a direction that had some */
} sf_newton_step;

/* What the Hessian says of an unpenalised fit. It starts as zeros. */
typedef struct {
    double *variances; /* [parameters] at a dispersion of 1; 0 for one that is not determined */
    size_t rank;       /* with the intercepts */
    double condition;  /* or 0 */
} sf_precision;

typedef struct {
    void (*destroy)(sf_stepper *self);

    /* Before each pass. If `wants_hessian`, a stale one will not do. `origin` and `step` are those
     * of the last solve, or null before the first. */
    sf_status (*plan)(sf_stepper *self, const sf_step_origin *origin, const sf_newton_step *step,
                      bool wants_hessian, sf_error *error);

    /* The first is not collective, and threads may call it at once. */
    void (*fold)(sf_stepper *self, const sf_glm_batch *batch, const sf_family_rows *weighed,
                 sf_workspace *space);
    void (*flush)(sf_stepper *self); /* optional */
    void (*merge)(sf_stepper *self);

    /* After the first pass of a fit without a penalty: a Gram matrix of all its columns. */
    const sf_gram *(*first_gram)(const sf_stepper *self);

    /* After a pass at a point that stands. `last` is the origin before it, or null if there is none
     * with the same likelihood. */
    void (*take)(sf_stepper *self, const sf_step_origin *origin, const sf_step_origin *last);

    void (*solve)(sf_stepper *self, const sf_step_origin *origin, sf_newton_step *step);
    void (*invert)(sf_stepper *self, const sf_penalty *penalty, sf_precision *precision);

    void (*save)(const sf_stepper *self, sf_record *state);
    sf_status (*restore)(sf_stepper *self, const sf_record *state, sf_error *error);
} sf_stepper_kind;

struct sf_stepper {
    const sf_stepper_kind *kind;
    const sf_glm *glm;
};

#endif
