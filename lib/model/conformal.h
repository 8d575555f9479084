/* Prediction intervals by split conformal calibration, for any model of numbers.
 *
 * A prediction gives a centre, and a unit on each side of it. A held-out row's score is the number
 * of units from the centre to its target, where all after the first may have another size. The
 * results keep a sketch of those scores, and an interval reaches as many units as the quantile of
 * the scores that its level calls for. Functions are collective only if they say so. */
#ifndef SF_MODEL_CONFORMAL_H
#define SF_MODEL_CONFORMAL_H

#include "model/metrics.h"
#include "model/score_sketch.h"

/* In the results of a model. */
#define SF_CONFORMAL_GROUP "conformal"

typedef enum {
    SF_UNIT_POWER,     /* each output is a mean, and the variance is a power of it, perhaps 0 */
    SF_UNIT_DEVIATION, /* the outputs are a mean and a deviation */
    SF_UNIT_QUANTILES, /* as the next, in format 3, where the units go on beyond the quantiles */
    SF_UNIT_QUANTILE_TAILS, /* the outputs are several quantiles, in order */
    SF_UNIT_KINDS
} sf_unit_kind;

typedef struct {
    sf_unit_kind kind;
    size_t outputs;
    double parameter; /* the power; or the usual unit of quantiles, and in format 3 the least */
} sf_interval_form;

static inline size_t sf_interval_targets(sf_interval_form form)
{
    return form.kind == SF_UNIT_POWER ? form.outputs : 1;
}

/* `predictions` are the outputs for one target. */
double sf_conformal_score(sf_interval_form form, const double *predictions, double target);

/* The calibration of a model whose rows are in memory. Starts as {0}, and stays so for classes. */
typedef struct {
    sf_score_sketch *sketch;
    sf_interval_form form;
    bool has_zeros, has_negatives; /* among the targets */
} sf_calibration;

/* Collective. Adds the scores of some held-out rows. The first rows also settle the form. */
void sf_calibration_observe(sf_calibration *calibration, const sf_metric_input *rows);

/* Collective. Merges it, adds it to a model's results, and frees it. */
void sf_calibration_finish(sf_calibration *calibration, const sf_team *team, sf_record *results);

/* Writes the merged sketch to a model's results. */
void sf_conformal_save(const sf_score_sketch *sketch, sf_interval_form form, sf_record *results);

/* The intervals of one level. Starts as {0}. */
typedef struct {
    sf_interval_form form;
    double least;    /* of any bound */
    double *reaches; /* [targets] in units */
} sf_intervals;

/* From the results of a model with so many outputs. Refuses one that cannot give this level, and
 * says why. Free `reaches` whatever the outcome. */
sf_status sf_intervals_load(const sf_record *results, size_t outputs, double level,
                            sf_intervals *intervals, sf_error *error);

/* From `predictions`, [rows][outputs], to `lower` and `upper`, [rows][targets]. */
void sf_intervals_apply(const sf_intervals *intervals, const double *predictions, size_t rows,
                        double *lower, double *upper);

#endif
