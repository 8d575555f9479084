/* The rules of Newton's method for a generalised linear model, on plain numbers: when to shorten a
 * step, when a fit has converged, and when the data are separated. Nothing here is collective.
 *
 * The caller keeps a base point and a step from it, and measures the rows at base + share·step. If
 * `accepts` says no, it calls `shorten` and measures again. Otherwise that point becomes the base,
 * and the caller solves for the next step and calls `judge`. */
#ifndef SF_LINEAR_GLM_STEPS_NEWTON_H
#define SF_LINEAR_GLM_STEPS_NEWTON_H

#include "model/linear/likelihood.h"

/* Coefficients that have converged to this are right to their last digits or so. */
#define SF_NEWTON_TOLERANCE 1e-9

/* All are doubles, so that a checkpoint can hold it as an array. */
typedef struct {
    double objective; /* at the base: half the deviance, and the penalty. Infinite at first. */
    double size;      /* of the step: the root mean square of what it adds to the margins */
    double share;     /* of the step that is being tried */
    double steps;     /* that have been accepted */
    double first_objective;
    double unit;  /* of margins, against which steps are judged */
    double reach; /* the greatest move of a margin, over the size of its step; or 0 if unknown */
    double has_units;
} sf_newton;

/* The greatest changes of a margin between the base and the point that is tried: towards a limit
 * at which the row is fitted exactly, and any other way. They merge as maxima. */
typedef struct {
    double towards, away;
} sf_moves;

typedef enum {
    SF_NEWTON_GOES_ON,   /* measure at base + share·step */
    SF_NEWTON_CONVERGED, /* base + step is the solution, and the base is within the tolerance */
    SF_NEWTON_SEPARATED, /* the last step could be repeated for ever, and would always gain */
    SF_NEWTON_FAILED     /* it has had too many steps, or none that gains */
} sf_newton_verdict;

/* `margin` is that of the target's mean. */
sf_newton sf_newton_start(sf_link link, double margin);

/* Lets the next point stand whatever its objective, for one that has changed its definition. */
void sf_newton_forget(sf_newton *newton);

/* An estimate of the most that the step being tried moves a margin, in its unit. */
double sf_newton_move(const sf_newton *newton);

bool sf_newton_accepts(const sf_newton *newton, double objective);

/* `moves` may be {0}, here and below, for a fit that cannot be separated. */
sf_newton_verdict sf_newton_shorten(sf_newton *newton, sf_moves moves);

/* What is known at a new base. */
typedef struct {
    double objective;
    double information; /* the sum of the rows' curvatures */
    double decrement;   /* stepᵀ·Hessian·step, for the next step */
    sf_moves moves;     /* of the step that led here */
    bool has_lost_rank; /* the curvature has vanished in a direction that had some */
    bool is_penalised;
    bool is_provisional; /* the caller has more to do, however small the step */
} sf_newton_point;

sf_newton_verdict sf_newton_judge(sf_newton *newton, sf_newton_point point, double tolerance);

/* A negative binomial's next α: the present one, if a step would change no variance that matters.
 * `mean` is the target's. */
double sf_newton_next_alpha(double alpha, sf_dispersion_sums sums, double mean, double tolerance);

/* After `judge`: sets `*alpha` to that, once the coefficients have nearly settled. */
void sf_newton_adopt_alpha(sf_newton *newton, double *alpha, double next);

/* Records that a fit has failed: on its way, or for want of any point to start from. */
sf_status sf_refuse_divergence(sf_distribution distribution, bool has_started, sf_error *error);

/* Widens `moves` by the rows that have a weight. `changes` is [padded]; for the second, it is
 * [classes][padded]. */
void sf_moves_widen(sf_moves *moves, sf_link link, const sf_family_rows *rows,
                    const double *changes);
void sf_moves_widen_classes(sf_moves *moves, size_t classes, const sf_family_rows *rows,
                            const double *changes);

/* For a start at which some mean is impossible. Weighs the rows at means near their targets, and
 * adds to their scores what leads there from their margins, so that Newton's step is the first of
 * iteratively reweighted least squares. `mean` is the target's. */
void sf_newton_seed(sf_distribution distribution, double mean, const sf_kernels *kernels,
                    const sf_family_rows *rows);

#endif
