#include "linear/glm/assessment.h"

#include <stdlib.h>

#include "core/fixed_point.h"
#include "core/log.h"
#include "core/memory.h"
#include "linear/glm/rows/products.h"
#include "model/auc.h"
#include "model/linear/likelihood.h"

/* A sample's sums. Those of the constant model follow those of the model. */
enum { DEVIANCE, SQUARES, MISTAKES, MODEL_SUMS };
enum { WEIGHT = 2 * MODEL_SUMS, ENTROPY, PEARSON, SATURATED, SQUARES_ABOUT_ZERO, SUMS };
enum { MODEL = 0, CONSTANT = MODEL_SUMS };

/* The samples. Any folds come first among those that are scored, and then any held-out rows. */
enum { TRAINING, FIRST_SCORED };

/* Until their total is known, the rows' weights are the bits of doubles. */
struct sf_ranking {
    sf_ranked_row *rows;
    size_t count;
};
typedef struct sf_ranking ranking;

bool sf_assessment_ranks_rows(sf_distribution distribution, bool scores_rows)
{
    return distribution.family == SF_BINOMIAL && scores_rows;
}

sf_assessment sf_assessment_create(const sf_glm_path *path, size_t index, const double *constant)
{
    const sf_glm *glm = path->glm;
    const size_t threads = glm->context->team->threads;
    const size_t samples = sf_glm_fit_count(glm) + glm->context->has_validation;
    sf_assessment self = {path,     index,
                          constant, glm->distribution,
                          samples,  sf_block_sums_create(samples * SUMS, 0, threads),
                          NULL,     NULL};
    if (glm->distribution.family == SF_NEGATIVE_BINOMIAL)
        self.distribution.parameter = path->alphas[index];
    if (sf_assessment_ranks_rows(glm->distribution, samples > FIRST_SCORED))
        self.rankings = sf_alloc(threads * samples, sizeof(ranking));
    if (samples > FIRST_SCORED && !sf_family_has_classes(glm->distribution.family))
        self.sketch = sf_score_sketch_create(1, threads);
    return self;
}

void sf_assessment_free(sf_assessment *self)
{
    for (size_t i = 0; self->rankings && i < self->sums.summary.lane_count * self->samples; i++)
        free(self->rankings[i].rows);
    free(self->rankings);
    sf_score_sketch_destroy(self->sketch);
    sf_block_sums_free(&self->sums);
}

/* Of classes that are equally likely, the first is predicted. A share is wrong in part. */
static double mistake_at(size_t outputs, const sf_family_rows *rows, size_t r)
{
    if (outputs == 1) return sf_share_mistake(rows->targets[r], rows->means[r]);
    size_t likeliest = 0;
    for (size_t k = 1; k < outputs; k++)
        if (rows->means[k * rows->padded + r] > rows->means[likeliest * rows->padded + r])
            likeliest = k;
    return (double)likeliest != rows->targets[r];
}

/* Adds a model's sums, and returns its rows. */
static sf_family_rows measure(const sf_assessment *self, const sf_glm_batch *batch,
                              const double *parameters, sf_workspace *space, double *sums)
{
    const sf_glm *glm = self->path->glm;
    const sf_glm_point point = {parameters, self->distribution, SF_EXPECTED_CURVATURE};
    sf_family_rows rows;
    sums[DEVIANCE] += sf_batch_weigh(glm, batch, point, batch->weights, space, &rows);
    double *terms = space->roots;
    for (size_t r = 0; r < rows.padded; r++)
        terms[r] =
            rows.weights[r] * (rows.targets[r] - rows.means[r]) * (rows.targets[r] - rows.means[r]);
    sums[SQUARES] += sf_padded_sum(terms, rows.padded);
    return rows;
}

static void measure_training(const sf_assessment *self, const sf_glm_batch *batch,
                             sf_workspace *space, double *sums)
{
    const sf_family family = self->distribution.family;
    const double *solution = sf_glm_solution(self->path, SF_WHOLE_FIT, self->index);
    measure(self, batch, self->constant, space, sums + CONSTANT);
    const sf_family_rows rows = measure(self, batch, solution, space, sums + MODEL);
    sums[WEIGHT] += sf_padded_sum(rows.weights, rows.padded);
    if (sf_family_has_scale(family)) sums[PEARSON] += sf_pearson_statistic(&rows);
    if (!sf_likelihood_needs_scale(family))
        sums[SATURATED] +=
            sf_saturated_likelihood(self->distribution, 1, rows.targets, rows.weights, rows.padded);
    for (size_t r = 0; family == SF_GAUSSIAN && r < rows.padded; r++) {
        const double response = rows.targets[r] - (batch->offsets ? batch->offsets[r] : 0);
        sums[SQUARES_ABOUT_ZERO] += rows.weights[r] * response * response;
    }
}

static void rank_rows(ranking *into, const sf_family_rows *rows, size_t count)
{
    for (size_t r = 0; r < count; r++) {
        const double weight = rows->weights[r], share = rows->targets[r];
        into->rows = sf_grow(into->rows, into->count, sizeof *into->rows);
        into->rows[into->count++] = (sf_ranked_row){
            sf_key_of(rows->means[r]),
            {(int64_t)sf_bits_of(weight * (1 - share)), (int64_t)sf_bits_of(weight * share + 0.0)}};
    }
}

/* The negative binomial's variance is no power of its mean, and Poisson's stands in for it. */
static sf_interval_form interval_form(const sf_assessment *self)
{
    const sf_family family = self->distribution.family;
    const double power = family == SF_GAUSSIAN  ? 0
                         : family == SF_GAMMA   ? 2
                         : family == SF_TWEEDIE ? self->distribution.parameter
                                                : 1;
    return (sf_interval_form){SF_UNIT_POWER, 1, power};
}

static void sketch_errors(const sf_assessment *self, const sf_family_rows *rows, size_t count,
                          size_t thread)
{
    const sf_interval_form form = interval_form(self);
    for (size_t r = 0; r < count; r++)
        sf_score_sketch_add(self->sketch, thread, 0,
                            sf_conformal_score(form, &rows->means[r], rows->targets[r]));
}

static void measure_scored(const sf_assessment *self, const sf_glm_batch *batch, size_t sample,
                           sf_workspace *space)
{
    const sf_glm *glm = self->path->glm;
    double *sums = self->sums.open[space->thread] + sample * SUMS;
    const double *solution =
        sf_glm_solution(self->path, batch->is_held_out ? SF_WHOLE_FIT : sample, self->index);
    if (batch->is_held_out) measure(self, batch, self->constant, space, sums + CONSTANT);
    const sf_family_rows rows = measure(self, batch, solution, space, sums + MODEL);
    sums[WEIGHT] += sf_padded_sum(rows.weights, rows.padded);
    /* Validation rows measure the final model itself, so they are preferred to folds. */
    if (self->sketch && batch->is_held_out == glm->context->has_validation)
        sketch_errors(self, &rows, batch->tile.rows, space->thread);
    if (!sf_family_has_classes(self->distribution.family)) return;
    for (size_t r = 0; r < batch->tile.rows; r++) {
        const double share = rows.targets[r];
        sums[MODEL + MISTAKES] += rows.weights[r] * mistake_at(glm->outputs, &rows, r);
        sums[ENTROPY] += rows.weights[r] * sf_share_entropy(share);
    }
    if (self->rankings)
        rank_rows(&self->rankings[space->thread * self->samples + sample], &rows, batch->tile.rows);
}

void sf_assessment_fold(sf_assessment *self, const sf_glm_batch *batch, sf_workspace *space)
{
    const sf_glm *glm = self->path->glm;
    if (batch->is_held_out)
        measure_scored(self, batch, self->samples - 1, space);
    else
        measure_training(self, batch, space, self->sums.open[space->thread]);
    for (size_t fold = 0; glm->folds && !batch->is_held_out && fold < glm->folds->count; fold++) {
        const size_t part = sf_fold_scored_part(glm->folds, fold);
        measure_scored(self, sf_batch_part(glm, batch, part, space), FIRST_SCORED + fold, space);
    }
    if (batch->closes_block) sf_block_sums_close(&self->sums, space->thread);
}

static double sum_of(const sf_assessment *self, size_t sample, size_t index)
{
    return sf_block_sum(&self->sums, sample * SUMS + index);
}

sf_training_sums sf_assessment_training(const sf_assessment *self)
{
    return (sf_training_sums){.weight = sum_of(self, TRAINING, WEIGHT),
                              .deviance = fmax(sum_of(self, TRAINING, MODEL + DEVIANCE), 0),
                              .null_deviance = fmax(sum_of(self, TRAINING, CONSTANT + DEVIANCE), 0),
                              .squares = sum_of(self, TRAINING, MODEL + SQUARES),
                              .squares_about_zero = sum_of(self, TRAINING, SQUARES_ABOUT_ZERO),
                              .pearson = sum_of(self, TRAINING, PEARSON),
                              .saturated = sum_of(self, TRAINING, SATURATED)};
}

/* `model` is MODEL or CONSTANT. */
typedef double metric(sf_assessment *self, size_t sample, size_t model);

static double mean_deviance(sf_assessment *self, size_t sample, size_t model)
{
    return sum_of(self, sample, model + DEVIANCE) / sum_of(self, sample, WEIGHT);
}

static double rmse(sf_assessment *self, size_t sample, size_t model)
{
    return sqrt(sum_of(self, sample, model + SQUARES) / sum_of(self, sample, WEIGHT));
}

static double log_loss(sf_assessment *self, size_t sample, size_t model)
{
    return mean_deviance(self, sample, model) / 2 +
           sum_of(self, sample, ENTROPY) / sum_of(self, sample, WEIGHT);
}

static double error_rate(sf_assessment *self, size_t sample, size_t model)
{
    return sum_of(self, sample, model + MISTAKES) / sum_of(self, sample, WEIGHT);
}

/* Frees the sample's rankings. */
static double auc(sf_assessment *self, size_t sample, size_t model)
{
    (void)model;
    const sf_team *team = self->path->glm->context->team;
    const double scale = sf_fixed_point_scale(sf_wide_of(sum_of(self, sample, WEIGHT)));
    ranking all = {0};
    for (size_t thread = 0; thread < team->threads; thread++) {
        ranking *own = &self->rankings[thread * self->samples + sample];
        all.rows = sf_resize(all.rows, all.count + own->count, sizeof *all.rows);
        if (own->count) memcpy(all.rows + all.count, own->rows, own->count * sizeof *own->rows);
        all.count += own->count;
        free(own->rows);
        *own = (ranking){0};
    }
    for (size_t r = 0; r < all.count; r++)
        for (int64_t *weight = all.rows[r].weights; weight < all.rows[r].weights + 2; weight++)
            if (*weight) *weight = sf_fixed_point_weight(sf_double_of((uint64_t)*weight), scale);
    return sf_auc(team, all.rows, all.count);
}

enum {
    CLASSES = 1 << SF_BINOMIAL | 1 << SF_MULTINOMIAL,
    ALL_FAMILIES = (1 << SF_FAMILY_COUNT) - 1
};

static const struct {
    const char *name;
    metric *compute;
    unsigned families; /* a bit for each that has it */
    bool has_constant;
} metrics[] = {
    {"deviance", mean_deviance, ALL_FAMILIES, true},
    {"rmse", rmse, ALL_FAMILIES & ~(1 << SF_MULTINOMIAL), true},
    {"logloss", log_loss, CLASSES, true},
    {"error", error_rate, CLASSES, false},
    {"auc", auc, 1 << SF_BINOMIAL, false},
};

static void score_held_out(sf_assessment *self, size_t m, sf_record *group)
{
    const size_t sample = self->samples - 1;
    sf_record_put_double(group, metrics[m].name, metrics[m].compute(self, sample, MODEL));
    if (!metrics[m].has_constant) return;
    char *name = sf_format("constant_%s", metrics[m].name);
    sf_record_put_double(group, name, metrics[m].compute(self, sample, CONSTANT));
    free(name);
}

static void score_folds(sf_assessment *self, size_t m, sf_record *group)
{
    const size_t count = self->path->glm->folds->count;
    double *scores = sf_record_doubles(group, metrics[m].name, count);
    for (size_t fold = 0; fold < count; fold++)
        scores[fold] = metrics[m].compute(self, FIRST_SCORED + fold, MODEL);
}

void sf_assessment_score(sf_assessment *self, sf_record *results)
{
    const sf_glm *glm = self->path->glm;
    for (size_t m = 0; m < SF_COUNT(metrics); m++) {
        if (!(metrics[m].families >> self->distribution.family & 1)) continue;
        if (glm->folds) score_folds(self, m, sf_record_group(results, "cv"));
        if (glm->context->has_validation)
            score_held_out(self, m, sf_record_group(results, "validation"));
    }
    if (self->sketch) sf_conformal_save(self->sketch, interval_form(self), results);
    for (size_t sample = FIRST_SCORED; sample < self->samples; sample++) {
        if (isfinite(sum_of(self, sample, MODEL + DEVIANCE))) continue;
        sf_log("warning: for some scored row the linear model predicts a mean that its family does "
               "not have, so the deviance is infinite");
        break;
    }
}
