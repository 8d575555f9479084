/* Newton's method for a model with fixed effects. Each step sweeps the effects out of the columns
 * and the working target, and solves for the coefficients with what is left. Least squares needs
 * one step, or two if its columns are nearly dependent. Functions are collective unless they say
 * otherwise. */
#ifndef SF_LINEAR_ABSORB_FIT_H
#define SF_LINEAR_ABSORB_FIT_H

#include "linear/absorb/levels.h"
#include "linear/absorb/margins.h"
#include "linear/absorb/sweep.h"

/* What the first step has found a column to be. Checkpoints store these numbers. */
enum { SF_COLUMN_IS_FREE, SF_COLUMN_IS_EXPLAINED, SF_COLUMN_IS_DEPENDENT };

typedef struct {
    const sf_effect_rows *rows;
    sf_pruning pruning;
    sf_effect_moments moments;
    sf_margins margins;
    sf_effect_measures measures; /* at the parameters */
    double *floors;              /* see sf_sweep */
    sf_sweep sweep;
    bool is_done; /* the sweep is then that of the final weights */

    sf_record *data;    /* owns the rest, so that it is saved as one */
    double *parameters; /* see sf_effect_point */
    double *findings;   /* [column_count] */
    double *variances;  /* [column_count] at the last step, and a dispersion of 1 */
    struct sf_effect_progress {
        double steps, small_steps, leaps, has_settled;
        double within_total; /* the square of the first working target, less its effects */
    } * progress;
} sf_effect_fit;

/* The rows are sorted, and outlive the fit. `saved` is what `save` wrote, or null. Refuses rows of
 * which none is left. The fit must not move, and must be freed whatever the outcome. */
sf_status sf_effect_fit_start(sf_effect_fit *fit, const sf_effect_rows *rows,
                              const sf_record *saved, sf_error *error);
void sf_effect_fit_free(sf_effect_fit *fit); /* not collective; accepts {0} */

/* Does a little more of the work. Refuses separated data, and a fit that does not converge. */
sf_status sf_effect_fit_advance(sf_effect_fit *fit, sf_error *error);

/* Not collective. */
void sf_effect_fit_save(const sf_effect_fit *fit, sf_record *state);

#endif
