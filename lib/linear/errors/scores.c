#include "linear/errors/scores.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/errors/key_set.h"
#include "linear/errors/sandwich.h"
#include "linear/glm/rows/products.h"
#include "linear/glm/steps/hessian.h"

/* A multinomial's scores s add up to 0, so s·sᵀ = −Σ sₖ·sₗ·(eₖ − eₗ)(eₖ − eₗ)ᵀ over the pairs of
 * classes. That is a Hessian with |s| for its means, less twice one of only the negative scores. */
enum { HESSIAN, SQUARES, NEGATIVE_SQUARES, SUM_COUNT };
static const char *const sum_names[SUM_COUNT] = {"hessian", "squares", "negative_squares"};

struct sf_scores {
    const sf_glm *glm;
    const sf_feed *feed;
    sf_iteration *fit;
    sf_glm_point point;
    sf_hessian *sums[SUM_COUNT];
    sf_key_set keys;           /* {0} without clusters */
    sf_cluster_sums *clusters; /* null in the first pass */
};

static size_t sum_count(const sf_scores *self)
{
    return self->glm->outputs > 1 ? SUM_COUNT : NEGATIVE_SQUARES;
}

sf_status sf_scores_check(const sf_glm *glm, sf_error *error)
{
    if (!sf_linear_has_sandwich(glm->settings) || glm->parameters <= SF_MAX_SANDWICH_ORDER)
        return SF_OK;
    return sf_fail(
        error, SF_INVALID,
        "the linear model would have %zu coefficients, and with [linear] errors = %s the "
        "limit is %d; for least squares and Poisson, list columns of many levels under "
        "[linear] absorb",
        glm->parameters, sf_errors_name(sf_linear_errors(glm->settings)), SF_MAX_SANDWICH_ORDER);
}

double sf_scores_bytes(const sf_context *context, const sf_linear_settings *settings,
                       size_t columns, size_t outputs, double gram_bytes)
{
    const size_t order = outputs * (columns + 1), ways = settings->cluster.count;
    if (!sf_linear_has_sandwich(settings) || order > SF_MAX_SANDWICH_ORDER) return 0;
    const size_t grams = outputs > 1 ? SUM_COUNT * outputs * (outputs - 1) / 2 : SUM_COUNT - 1;
    return (double)grams * gram_bytes + sf_sandwich_bytes(order) +
           (ways ? sf_cluster_sums_bytes(context, order, ways) : 0);
}

sf_scores *sf_scores_create(const sf_feed *feed, sf_iteration *fit)
{
    const sf_glm *glm = feed->glm;
    sf_scores *self = sf_alloc(1, sizeof *self);
    *self = (sf_scores){.glm = glm, .feed = feed, .fit = fit};
    double alpha;
    self->point = (sf_glm_point){sf_iteration_solution(fit, &alpha), glm->distribution,
                                 SF_EXPECTED_CURVATURE};
    if (glm->distribution.family == SF_NEGATIVE_BINOMIAL)
        self->point.distribution.parameter = alpha;
    for (size_t i = 0; i < sum_count(self); i++)
        self->sums[i] = sf_hessian_create(glm, sf_all_columns(glm));
    if (glm->settings->cluster.count)
        self->keys = sf_key_set_create(glm->context, glm->settings->cluster, "[linear] cluster");
    return self;
}

void sf_scores_destroy(sf_scores *self)
{
    if (!self) return;
    sf_cluster_sums_destroy(self->clusters);
    sf_key_set_free(&self->keys);
    for (size_t i = 0; i < sum_count(self); i++) sf_hessian_destroy(self->sums[i]);
    free(self);
}

/* A tile on its way to a batch. */
typedef struct {
    const sf_scores *self;
    sf_group groups[SF_MAX_TILE_ROWS]; /* of the batch's rows */
} visit;

static void fold_class_squares(const sf_scores *self, const sf_glm_batch *batch,
                               sf_family_rows weighed, sf_workspace *space)
{
    const size_t cells = self->glm->outputs * weighed.padded;
    for (size_t r = 0; r < weighed.padded; r++) space->weights[r] = 1;
    weighed.weights = space->weights;
    for (size_t i = 0; i < cells; i++) weighed.means[i] = fabs(weighed.scores[i]);
    sf_hessian_fold(self->sums[SQUARES], batch, &weighed, space);
    for (size_t i = 0; i < cells; i++) weighed.means[i] = fmax(-weighed.scores[i], 0);
    sf_hessian_fold(self->sums[NEGATIVE_SQUARES], batch, &weighed, space);
}

/* An sf_batch_fold. */
static void fold_squares(void *context, const sf_glm_batch *batch, sf_workspace *space)
{
    const sf_scores *self = ((const visit *)context)->self;
    sf_family_rows weighed;
    sf_batch_weigh(self->glm, batch, self->point, batch->weights, space, &weighed);
    sf_hessian_fold(self->sums[HESSIAN], batch, &weighed, space);
    if (self->glm->outputs > 1) {
        fold_class_squares(self, batch, weighed, space);
        return;
    }
    for (size_t r = 0; r < weighed.padded; r++)
        weighed.curvatures[r] = weighed.scores[r] * weighed.scores[r];
    sf_hessian_fold(self->sums[SQUARES], batch, &weighed, space);
}

/* One output's scores of a batch. */
typedef struct {
    const sf_glm_batch *batch;
    const sf_cluster_targets *targets;
    size_t first; /* of its parameters */
    const double *scores;
} output_scores;

static void add_column(const sf_scores *self, const output_scores *of, size_t column)
{
    double space[SF_MAX_TILE_ROWS], products[SF_MAX_TILE_ROWS];
    const sf_tile *tile = &of->batch->tile;
    const double *values = sf_batch_column(self->glm, tile, column, space);
    const double centre = self->glm->centres[column];
    for (size_t r = 0; r < tile->rows; r++) products[r] = of->scores[r] * (values[r] - centre);
    sf_cluster_sums_add(self->clusters, of->targets, of->first + column, NULL, products);
}

/* Returns false, and adds nothing, if some row lacks its level: such a row has a fill in each. */
static bool add_levels(const sf_scores *self, const output_scores *of, const sf_design_block *block)
{
    sf_block_space space;
    double products[SF_MAX_TILE_ROWS];
    const sf_block_rows rows = sf_design_rows(block, &of->batch->tile, &space);
    for (size_t r = 0; r < of->batch->tile.rows; r++) {
        if ((size_t)rows.cells[r] == block->width) return false;
        products[r] = of->scores[r] * (rows.values ? rows.values[r] : 1);
    }
    sf_cluster_sums_add(self->clusters, of->targets, of->first + block->first, rows.cells,
                        products);
    return true;
}

/* An sf_batch_fold. */
static void fold_clusters(void *context, const sf_glm_batch *batch, sf_workspace *space)
{
    const visit *at = context;
    const sf_scores *self = at->self;
    const sf_glm *glm = self->glm;
    const sf_design *design = &glm->terms->design;
    sf_cluster_targets targets;
    sf_cluster_sums_aim(self->clusters, space->thread, at->groups, batch->tile.rows, &targets);
    if (targets.count == 0) return;
    sf_family_rows weighed;
    sf_batch_weigh(glm, batch, self->point, batch->weights, space, &weighed);
    for (size_t k = 0; k < glm->outputs; k++) {
        const output_scores of = {batch, &targets, k * (glm->columns + 1),
                                  weighed.scores + k * weighed.padded};
        for (size_t b = 0; b < design->block_count; b++) {
            const sf_design_block *block = &design->blocks[b];
            if (block->has_levels && add_levels(self, &of, block)) continue;
            for (size_t cell = 0; cell < block->width; cell++)
                add_column(self, &of, block->first + cell);
        }
        sf_cluster_sums_add(self->clusters, &targets, sf_glm_intercept(glm, k), NULL, of.scores);
    }
}

sf_status sf_scores_fold(sf_scores *self, const sf_rows *rows, sf_error *error)
{
    if (rows->section != SF_INPUT) return SF_OK;
    visit at = {.self = self};
    if (self->clusters) {
        double marks[SF_MAX_TILE_ROWS];
        sf_frame_choose(self->feed->frame, rows, false, marks, error);
        if (!error->status) sf_key_set_find(&self->keys, rows->tile, marks, at.groups, error);
    } else if (self->keys.scan) {
        sf_key_scan_fold(self->keys.scan, rows, error);
    }
    const sf_feed_plan plan = {.takes_training = true,
                               .fold = self->clusters ? fold_clusters : fold_squares,
                               .context = &at};
    return error->status ? error->status : sf_feed_read(self->feed, &plan, rows, error);
}

void sf_scores_merge(sf_scores *self)
{
    if (self->clusters) {
        sf_cluster_sums_merge(self->clusters);
        return;
    }
    for (size_t i = 0; i < sum_count(self); i++) sf_hessian_merge(self->sums[i]);
    if (self->keys.scan) sf_key_scan_merge(self->keys.scan);
}

/* The caller frees it. */
static double *robust_meat(const sf_scores *self)
{
    double *meat = sf_hessian_matrix(self->sums[SQUARES]);
    if (sum_count(self) <= NEGATIVE_SQUARES) return meat;
    double *negative = sf_hessian_matrix(self->sums[NEGATIVE_SQUARES]);
    for (size_t i = 0; i < self->glm->parameters * self->glm->parameters; i++)
        meat[i] -= 2 * negative[i];
    free(negative);
    return meat;
}

static sf_status open_clusters(sf_scores *self, sf_error *error)
{
    if (sf_key_set_settle(&self->keys, error)) return error->status;
    double *robust = robust_meat(self);
    self->clusters =
        sf_cluster_sums_create(self->glm->context, self->keys.groups, self->glm->parameters, robust,
                               sf_frame_rows(self->feed->frame).used);
    free(robust);
    return SF_OK;
}

static sf_status write_tests(const sf_scores *self, sf_record *results, sf_error *error)
{
    const sf_glm *glm = self->glm;
    sf_precision precision = {.variances = sf_alloc(glm->parameters, sizeof(double))};
    sf_iteration_invert(self->fit, &precision);
    bool *is_determined = sf_alloc(glm->parameters, sizeof *is_determined);
    for (size_t i = 0; i < glm->parameters; i++) is_determined[i] = precision.variances[i] > 0;
    double *hessian = sf_hessian_matrix(self->sums[HESSIAN]), *robust = robust_meat(self);
    const sf_sandwich sandwich = {.context = glm->context,
                                  .settings = glm->settings,
                                  .terms = glm->terms,
                                  .distribution = glm->distribution,
                                  .outputs = glm->outputs,
                                  .centres = sf_glm_origins(glm),
                                  .substitutions = &glm->substitutions,
                                  .is_determined = is_determined,
                                  .hessian = hessian,
                                  .robust = robust,
                                  .clusters = self->clusters,
                                  .rows = (double)sf_frame_rows(self->feed->frame).used,
                                  .parameters = (double)precision.rank};
    sf_sandwich_write(&sandwich, results, error);
    free(robust);
    free(hessian);
    free(is_determined);
    free(precision.variances);
    return sf_team_agree(glm->context->team, error);
}

sf_status sf_scores_advance(sf_scores *self, sf_record *results, bool *repeats, sf_error *error)
{
    if (self->clusters)
        sf_cluster_sums_advance(self->clusters);
    else if (self->keys.scan && open_clusters(self, error))
        return error->status;
    *repeats = self->clusters && !sf_cluster_sums_are_done(self->clusters);
    return *repeats ? SF_OK : write_tests(self, results, error);
}

void sf_scores_save(const sf_scores *self, sf_record *state)
{
    for (size_t i = 0; i < sum_count(self); i++)
        sf_hessian_save(self->sums[i], sf_record_group(state, sum_names[i]));
    if (self->keys.scan) sf_key_scan_save(self->keys.scan, sf_record_group(state, "keys"));
    if (self->clusters) sf_cluster_sums_save(self->clusters, sf_record_group(state, "clusters"));
}

sf_status sf_scores_restore(sf_scores *self, const sf_record *state, sf_error *error)
{
    for (size_t i = 0; !error->status && i < sum_count(self); i++) {
        sf_hessian_destroy(self->sums[i]);
        self->sums[i] = sf_hessian_restore(self->glm, sf_record_find(state, sum_names[i]), error);
        if (self->sums[i]->columns.count != self->glm->columns) sf_record_reject("columns", error);
    }
    if (error->status || !self->keys.scan ||
        sf_key_scan_restore(self->keys.scan, sf_record_find(state, "keys"), error))
        return error->status;
    const sf_record *clusters = sf_record_find(state, "clusters");
    if (!clusters || open_clusters(self, error)) return error->status;
    return sf_cluster_sums_restore(self->clusters, clusters, error);
}
