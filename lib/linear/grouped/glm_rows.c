/* What a pass measures of one group's rows, in each phase of its generalised linear model. A
 * group's rows in one block are summed in plain doubles. */
#include "core/memory.h"
#include "linear/grouped/glm_state.h"
#include "model/linear/likelihood.h"

enum { CHUNK_ROWS = 256 };

/* Some rows of a group. Arrays are [rows.padded], and the padding has the weight 0. */
typedef struct {
    const sf_regression *self;
    const sf_batch *batch;
    uint64_t *state;
    const sf_group_glm *glm;
    sf_distribution distribution;
    size_t count;
    sf_family_rows rows;
    size_t places[CHUNK_ROWS]; /* in the batch */
    double targets[CHUNK_ROWS], weights[CHUNK_ROWS], offsets[CHUNK_ROWS];
    double margins[CHUNK_ROWS], changes[CHUNK_ROWS];
    double means[CHUNK_ROWS], scores[CHUNK_ROWS], curvatures[CHUNK_ROWS];
} chunk;

static void add_sum(const chunk *part, size_t index, double value)
{
    sf_own_sum_add(part->self, part->state, index, dd_of(value, 0));
}

/* Without the offset. */
static double margin_of(const chunk *part, size_t place, sf_glm_array parameters)
{
    const sf_regression *self = part->self;
    const sf_design *design = &self->frame.terms.design;
    const double *own = sf_group_glm_array(self, part->state, parameters);
    const sf_packed_model model = {own, sf_state_fills(&self->layout, part->state),
                                   sf_group_glm_array(self, part->state, SF_CENTRES)};
    return own[design->count] +
           sf_packed_margin(design, sf_batch_row(part->batch, place)->values, model);
}

static void add_row(chunk *part, size_t place, double weight)
{
    const sf_regression *self = part->self;
    const double *row = sf_batch_row(part->batch, place)->values;
    part->places[part->count] = place;
    part->targets[part->count] = row[self->layout.packing.entries - 1];
    part->offsets[part->count] = self->offset == SF_NOT_FOUND ? 0 : row[self->offset];
    part->weights[part->count++] = weight;
}

static void pad(chunk *part)
{
    part->rows = (sf_family_rows){sf_round_up(part->count, SF_LANES),
                                  part->margins,
                                  part->targets,
                                  part->weights,
                                  part->means,
                                  part->scores,
                                  part->curvatures};
    for (size_t r = part->count; r < part->rows.padded; r++)
        part->targets[r] = part->weights[r] = part->margins[r] = part->changes[r] = 0;
}

static double weigh(const chunk *part, sf_curvature curvature)
{
    return sf_distribution_weigh(part->distribution, curvature, part->self->context->kernels,
                                 &part->rows);
}

static void set_constant_margins(chunk *part, double constant)
{
    for (size_t r = 0; r < part->count; r++) part->margins[r] = constant + part->offsets[r];
}

/* Newton's step is the regression of score / curvature, weighted by the curvature. */
static void keep_working_rows(const chunk *part)
{
    const sf_regression_space *space = &part->self->threads[part->batch->thread];
    for (size_t r = 0; r < part->count; r++) {
        const bool counts = part->curvatures[r] > 0 && isfinite(part->curvatures[r]);
        space->weights[part->places[r]] = counts ? part->curvatures[r] : 0;
        space->responses[part->places[r]] = part->scores[r] / part->curvatures[r];
    }
}

static void survey(chunk *part)
{
    double exposure = 0;
    for (size_t r = 0; r < part->count; r++)
        exposure +=
            part->weights[r] *
            (part->distribution.link == SF_LINK_LOG ? exp(part->offsets[r]) : part->offsets[r]);
    add_sum(part, SF_EXPOSURE_SUM, exposure);
}

static void note_moves(const chunk *part)
{
    uint64_t *maxima = sf_own_sums_of(part->self, part->state)->maxima;
    sf_moves moves = {sf_double_of(maxima[0]), sf_double_of(maxima[1])};
    sf_moves_widen(&moves, part->distribution.link, &part->rows, part->changes);
    maxima[0] = sf_bits_of(moves.towards + 0.0);
    maxima[1] = sf_bits_of(moves.away + 0.0);
}

static void iterate(chunk *part)
{
    for (size_t r = 0; r < part->count; r++) {
        part->changes[r] = part->glm->newton.share * margin_of(part, part->places[r], SF_STEP);
        part->margins[r] =
            margin_of(part, part->places[r], SF_BASE) + part->changes[r] + part->offsets[r];
    }
    add_sum(part, SF_MODEL_SUMS, weigh(part, SF_QUICKEST_CURVATURE));
    keep_working_rows(part);
    note_moves(part);
    if (part->distribution.family != SF_NEGATIVE_BINOMIAL) return;
    const sf_dispersion_sums sums = sf_dispersion_sums_of(part->glm->alpha, &part->rows);
    add_sum(part, SF_SCORE_SUM, sums.score);
    add_sum(part, SF_CURVATURE_SUM, sums.curvature);
}

static void set_margins(chunk *part)
{
    for (size_t r = 0; r < part->count; r++)
        part->margins[r] = margin_of(part, part->places[r], SF_BASE) + part->offsets[r];
}

static void seed(chunk *part)
{
    set_margins(part);
    sf_newton_seed(part->distribution, part->glm->mean, part->self->context->kernels, &part->rows);
    keep_working_rows(part);
}

static void fit_constant(chunk *part)
{
    const sf_group_glm *glm = part->glm;
    set_constant_margins(part, glm->constant + glm->newton.share * glm->constant_step);
    add_sum(part, SF_MODEL_SUMS, weigh(part, SF_QUICKEST_CURVATURE));
    double score = 0, curvature = 0;
    for (size_t r = 0; r < part->count; r++) {
        score += part->scores[r];
        curvature += part->curvatures[r];
    }
    add_sum(part, SF_SCORE_SUM, score);
    add_sum(part, SF_CURVATURE_SUM, curvature);
}

static void add_errors(const chunk *part, size_t first)
{
    add_sum(part, first, weigh(part, SF_EXPECTED_CURVATURE));
    double squares = 0;
    for (size_t r = 0; r < part->count; r++)
        squares += part->weights[r] * (part->targets[r] - part->means[r]) *
                   (part->targets[r] - part->means[r]);
    add_sum(part, first + 1, squares);
}

/* Leaves the rows weighed at the solution. */
static void compare_models(chunk *part, size_t first)
{
    set_constant_margins(part, part->glm->constant);
    add_errors(part, first + SF_NULL_SUMS);
    set_margins(part);
    add_errors(part, first + SF_MODEL_SUMS);
    double weight = 0;
    for (size_t r = 0; r < part->count; r++) weight += part->weights[r];
    add_sum(part, first + SF_WEIGHT_SUM, weight);
}

static void saturate(chunk *part)
{
    add_sum(part, SF_SATURATED_SUM,
            sf_saturated_likelihood(part->distribution, part->glm->scale, part->targets,
                                    part->weights, part->count));
}

static void assess(chunk *part)
{
    compare_models(part, 0);
    keep_working_rows(part);
    add_sum(part, SF_PEARSON_SUM, sf_pearson_statistic(&part->rows));
    if (!sf_likelihood_needs_scale(part->distribution.family)) saturate(part);
}

static void score(chunk *part)
{
    compare_models(part, SF_TRAINING_SUMS);
    if (part->distribution.family != SF_BINOMIAL) return;
    double entropy = 0, mistakes = 0;
    for (size_t r = 0; r < part->count; r++) {
        entropy += part->weights[r] * sf_share_entropy(part->targets[r]);
        mistakes += part->weights[r] * sf_share_mistake(part->targets[r], part->means[r]);
    }
    add_sum(part, SF_TRAINING_SUMS + SF_ENTROPY_SUM, entropy);
    add_sum(part, SF_TRAINING_SUMS + SF_MISTAKE_SUM, mistakes);
}

static void empty_chunk(chunk *part, void (*measure)(chunk *))
{
    pad(part);
    if (part->count > 0) measure(part);
    part->count = 0;
}

static void measure_training(chunk *part, const uint64_t *places, size_t count,
                             void (*measure)(chunk *))
{
    const sf_packing *packing = &part->self->layout.packing;
    for (size_t i = 0; i < count; i++) {
        const double *row = sf_batch_row(part->batch, places[i])->values;
        const double weight = sf_packed_weight(packing, row);
        part->self->threads[part->batch->thread].weights[places[i]] = 0;
        if (weight != 0 && !sf_packed_is_left_out(packing, row)) add_row(part, places[i], weight);
        if (part->count == CHUNK_ROWS || i + 1 == count) empty_chunk(part, measure);
    }
}

static void measure_validation(chunk *part, const uint64_t *places, size_t count)
{
    const sf_regression *self = part->self;
    sf_own_sums *sums = sf_own_sums_of(self, part->state);
    for (size_t i = 0; i < count; i++) {
        const double *row = sf_batch_row(part->batch, places[i])->values,
                     weight = row[self->validation];
        const bool is_scored = weight != 0 && !part->glm->reason &&
                               !sf_packed_is_left_out(&self->layout.packing, row) &&
                               !isnan(margin_of(part, places[i], SF_BASE));
        if (is_scored) add_row(part, places[i], weight);
        sums->scored += is_scored;
        sums->unscored += weight != 0 && !is_scored;
        if (part->count == CHUNK_ROWS || i + 1 == count) empty_chunk(part, score);
    }
}

/* An sf_group_visit. */
static void fold_group(const void *context, const sf_batch *batch, uint64_t *places, size_t count,
                       uint64_t *state)
{
    static void (*const measures[])(chunk *) = {
        [SF_GROUP_SURVEYS] = survey,  [SF_GROUP_ITERATES] = iterate,
        [SF_GROUP_SEEDS] = seed,      [SF_GROUP_FITS_CONSTANT] = fit_constant,
        [SF_GROUP_ASSESSES] = assess, [SF_GROUP_SATURATES] = saturate};
    const sf_regression *self = context;
    const size_t phase = ((const sf_state_head *)state)->phase;
    chunk part; /* too large to clear for a single row */
    part.self = self;
    part.batch = batch;
    part.state = state;
    part.glm = sf_group_glm_of(self, state);
    part.distribution = sf_group_distribution(self, part.glm);
    part.count = 0;
    if (phase == SF_GROUP_ASSESSES && self->validation != SF_NOT_FOUND)
        measure_validation(&part, places, count);
    if (part.glm->reason || phase >= SF_COUNT(measures)) return;

    measure_training(&part, places, count, measures[phase]);
    const sf_regression_space *space = &self->threads[batch->thread];
    const sf_working_rows working = {space->weights, space->responses};
    sf_group_products_add(self->products, batch, phase == SF_GROUP_SURVEYS ? NULL : &working,
                          places, count, state);
}

void sf_group_glm_fold(const sf_regression *self, const sf_batch *batch, uint64_t *states)
{
    sf_group_products_visit(self->products, batch, states, fold_group, self);
}
