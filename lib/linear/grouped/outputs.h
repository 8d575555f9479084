/* The datasets of /groups/linear that have a row for each group. Nothing here is collective. */
#ifndef SF_LINEAR_GROUPED_OUTPUTS_H
#define SF_LINEAR_GROUPED_OUTPUTS_H

#include "linear/grouped/solver.h"
#include "linear/inference.h"
#include "stage/keyed/task.h"

/* Those of a test follow each other as in sf_coefficient_test. */
typedef enum {
    SF_OUT_REASON,
    SF_OUT_REASON_COLUMN,
    SF_OUT_ROWS_USED,
    SF_OUT_ROWS_DROPPED,
    SF_OUT_ROLES,
    SF_OUT_FILLS,
    SF_OUT_COEFFICIENTS,
    SF_OUT_INTERCEPT,
    SF_OUT_RIDGE,
    SF_OUT_RANK,
    SF_OUT_CONDITION,
    SF_OUT_DIGITS,
    SF_OUT_R2,
    SF_OUT_RMSE,
    SF_OUT_DEVIANCE,
    SF_OUT_NULL_DEVIANCE,
    SF_OUT_DISPERSION,
    SF_OUT_LIKELIHOOD,
    SF_OUT_AIC,
    SF_OUT_ITERATIONS,
    SF_OUT_TESTS,
    SF_OUT_INTERCEPT_TESTS = SF_OUT_TESTS + 5,
    SF_OUT_ADJUSTED_R2 = SF_OUT_INTERCEPT_TESTS + 5,
    SF_OUT_F_VALUE,
    SF_OUT_F_P_VALUE,
    SF_OUT_PATH_COEFFICIENTS,
    SF_OUT_PATH_INTERCEPT,
    SF_OUT_PATH_RMSE,
    SF_OUT_PATH_SCORE,
    SF_OUT_PATH_FREEDOM,
    SF_OUT_ROWS_SCORED,
    SF_OUT_ROWS_UNSCORED,
    SF_OUT_VALIDATION_RMSE,
    SF_OUT_CONSTANT_RMSE,
    SF_OUT_VALIDATION_DEVIANCE,
    SF_OUT_CONSTANT_DEVIANCE,
    SF_OUT_LOG_LOSS,
    SF_OUT_CONSTANT_LOG_LOSS,
    SF_OUT_ERROR_RATE,
    SF_OUTPUT_COUNT
} sf_output;

typedef struct {
    const sf_frame *frame;
    int64_t *roles;             /* [design.count] over all groups */
    size_t *shown, shown_count; /* the design columns that have coefficients */
    sf_row_form forms[SF_OUTPUT_COUNT];
    size_t words[SF_OUTPUT_COUNT], count; /* of the forms */
    size_t places[SF_OUTPUT_COUNT];       /* among them, or SF_NOT_FOUND */
} sf_outputs;

/* Whether some ridge of the job is above zero, or else whether one is zero. */
bool sf_has_ridge(const sf_linear_settings *settings, bool above_zero);

/* Of the frame it takes only the context, the settings and the design. */
sf_outputs sf_outputs_create(const sf_frame *frame);
void sf_outputs_free(sf_outputs *outputs); /* accepts {0} */

/* What stands once. */
void sf_outputs_write(const sf_outputs *self, sf_record *results);

/* One group's rows. */
typedef struct {
    const sf_outputs *outputs;
    void *const *rows;
} sf_output_rows;

/* Both do nothing if the job has no such output. */

static inline void sf_output_put(sf_output_rows out, sf_output output, size_t index, double value)
{
    const size_t place = out.outputs->places[output];
    if (place != SF_NOT_FOUND) ((double *)out.rows[place])[index] = isnan(value) ? NAN : value;
}

static inline void sf_output_count(sf_output_rows out, sf_output output, size_t index,
                                   int64_t value)
{
    const size_t place = out.outputs->places[output];
    if (place != SF_NOT_FOUND) ((int64_t *)out.rows[place])[index] = value;
}

/* Sets every double to NaN, and writes the group's rows, its roles and its `fills`, which may be
 * null. */
void sf_output_start(sf_output_rows out, const sf_group_solver *solver, const double *fills);

/* `culprit` is a design column, or anything else for none. */
void sf_output_reason(sf_output_rows out, sf_reason reason, size_t culprit);

/* Writes the shown ones of `coefficients`, [design.count], as row `index` of the output. */
void sf_output_coefficients(sf_output_rows out, sf_output output, size_t index,
                            const double *coefficients);

/* A target's estimates, and what the solver found of the matrix. */
void sf_output_model(sf_output_rows out, size_t target, const sf_group_solver *solver,
                     double ridge);

/* The tests of a target's estimates, whose variances are `scale` times `diagonal`, which is laid
 * out like the solver's inverse. */
void sf_output_tests(sf_output_rows out, size_t target, const sf_group_solver *solver,
                     const double *diagonal, double scale, sf_student student);

#endif
