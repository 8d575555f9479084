#include "linear/absorb/margins.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/glm/rows/block_sums.h"
#include "model/linear/likelihood.h"

/* A sum and a square for each column follow these. */
enum { WEIGHT, TARGET, OFFSET, LOG_WEIGHTS, SATURATED, FIRST_COLUMN };

typedef struct {
    const sf_effect_rows *rows;
    sf_distribution distribution;
    sf_block_sums sums;
    const double *centres;
} survey;

/* An sf_chunk_visit. */
static void survey_chunk(void *context, const sf_chunk *chunk)
{
    survey *self = context;
    const sf_effect_rows *rows = self->rows;
    const size_t columns = rows->column_count, first = chunk->first_row;
    const bool is_poisson = self->distribution.family == SF_POISSON;
    double *restrict sums = self->sums.open[chunk->thread];
    for (size_t r = first; r < chunk->end_row; r++) {
        const double weight = rows->weights[r], *values = rows->values + r * rows->width;
        if (weight == 0) continue;
        sums[WEIGHT] += weight;
        sums[TARGET] += weight * rows->targets[r];
        if (rows->offsets)
            sums[OFFSET] += weight * (is_poisson ? exp(rows->offsets[r]) : rows->offsets[r]);
        if (weight != 1) sums[LOG_WEIGHTS] += log(weight);
        for (size_t c = 0; c < columns; c++) {
            sums[FIRST_COLUMN + 2 * c] += weight * values[c];
            sums[FIRST_COLUMN + 2 * c + 1] += weight * values[c] * values[c];
        }
    }
    if (is_poisson)
        sums[SATURATED] = sf_saturated_likelihood(self->distribution, 1, rows->targets + first,
                                                  rows->weights + first, chunk->end_row - first);
    sf_block_sums_close(&self->sums, chunk->thread);
}

/* An sf_chunk_visit. */
static void centre_chunk(void *context, const sf_chunk *chunk)
{
    const survey *self = context;
    const size_t columns = self->rows->column_count;
    for (size_t r = chunk->first_row; r < chunk->end_row; r++) {
        double *restrict values = self->rows->values + r * (columns + 1);
        for (size_t c = 0; c < columns; c++) values[c] -= self->centres[c];
    }
}

sf_effect_moments sf_centre_columns(const sf_effect_rows *rows, sf_distribution distribution)
{
    const sf_team *team = rows->context->team;
    const size_t columns = rows->column_count;
    survey self = {rows, distribution,
                   sf_block_sums_create(FIRST_COLUMN + 2 * columns, 0, team->threads), NULL};
    sf_effect_rows_visit(rows, survey_chunk, &self);
    sf_summary_merge(&self.sums.summary, team);
    const double weight = sf_block_sum(&self.sums, WEIGHT);
    const double target = sf_block_sum(&self.sums, TARGET),
                 offset = sf_block_sum(&self.sums, OFFSET);
    const sf_effect_moments moments = {.weight = weight,
                                       .constant =
                                           distribution.family == SF_POISSON
                                               ? log(target / (rows->offsets ? offset : weight))
                                               : (target - offset) / weight,
                                       .log_weights = sf_block_sum(&self.sums, LOG_WEIGHTS),
                                       .saturated = sf_block_sum(&self.sums, SATURATED),
                                       .centres = sf_alloc(columns, sizeof(double)),
                                       .squares = sf_alloc(columns, sizeof(double))};
    for (size_t c = 0; c < columns; c++) {
        moments.centres[c] = sf_block_sum(&self.sums, FIRST_COLUMN + 2 * c) / weight;
        moments.squares[c] = sf_block_sum(&self.sums, FIRST_COLUMN + 2 * c + 1) / weight;
    }
    sf_block_sums_free(&self.sums);
    self.centres = moments.centres;
    sf_effect_rows_visit(rows, centre_chunk, &self);
    return moments;
}

sf_margins sf_margins_create(const sf_effect_rows *rows, sf_distribution distribution)
{
    return (sf_margins){rows, distribution, sf_alloc_dense(rows->count, sizeof(double)),
                        sf_alloc_dense(rows->count, sizeof(double))};
}

void sf_margins_free(sf_margins *margins)
{
    free(margins->margins);
    free(margins->weights);
}

enum { DEVIANCE, SQUARES, INFORMATION, DECREMENT, MEASURES };
enum { STRIP_ROWS = 256 };

typedef struct {
    const sf_margins *of;
    sf_effect_point point;
    sf_block_sums sums; /* and the two greatest moves */
} mover;

/* Some consecutive rows, on their way to the kernel. */
typedef struct {
    size_t first, count;
    double plain[STRIP_ROWS]; /* the margins without the offset */
    double margins[STRIP_ROWS], targets[STRIP_ROWS], weights[STRIP_ROWS];
    double means[STRIP_ROWS], scores[STRIP_ROWS], curvatures[STRIP_ROWS];
} strip;

static void weigh_strip(const mover *self, size_t thread, strip *own)
{
    const sf_margins *of = self->of;
    const sf_effect_rows *rows = of->rows;
    const size_t padded = sf_round_up(own->count, SF_LANES);
    for (size_t i = 0; i < padded; i++) {
        const size_t kept = i < own->count ? i : 0, r = own->first + kept;
        own->margins[i] = own->plain[kept] + (rows->offsets ? rows->offsets[r] : 0);
        own->targets[i] = rows->targets[r];
        own->weights[i] = i < own->count ? rows->weights[r] : 0;
    }
    const sf_family_rows weighed = {padded,     own->margins, own->targets,   own->weights,
                                    own->means, own->scores,  own->curvatures};
    double sums[MEASURES] = {[DEVIANCE] =
                                 sf_distribution_weigh(of->distribution, SF_EXPECTED_CURVATURE,
                                                       rows->context->kernels, &weighed)};
    uint64_t *greatest = self->sums.summary.lanes[thread].maxima;
    for (size_t i = 0, r = own->first; i < own->count; i++, r++) {
        const double curvature = of->weights[r] = own->curvatures[i];
        const double start = self->point.is_seed ? own->plain[i] : 0;
        const double change = fabs(own->plain[i] - of->margins[r]);
        rows->values[(r + 1) * rows->width - 1] =
            curvature > 0 ? start + own->scores[i] / curvature : 0;
        of->margins[r] = own->plain[i];
        if (own->weights[i] == 0) continue;
        const double residual = own->targets[i] - own->means[i];
        sums[SQUARES] += own->weights[i] * residual * residual;
        sums[INFORMATION] += curvature;
        sums[DECREMENT] += curvature * change * change;
        uint64_t *move = &greatest[own->targets[i] == 0];
        if (sf_bits_of(change) > *move) *move = sf_bits_of(change);
    }
    for (size_t i = 0; i < MEASURES; i++) self->sums.open[thread][i] += sums[i];
    own->first += own->count;
    own->count = 0;
}

static double mean_target(const sf_effect_rows *rows, size_t run)
{
    double sum = 0, weight = 0;
    for (size_t r = rows->runs[run]; r < rows->runs[run + 1]; r++) {
        sum += rows->weights[r] * rows->targets[r];
        weight += rows->weights[r];
    }
    return weight > 0 ? sum / weight : 1;
}

static double margin_of(const sf_effect_rows *rows, const double *parameters, size_t run, size_t r)
{
    const double *values = rows->values + r * rows->width, *slopes = parameters + rows->sets.total;
    double margin = parameters[rows->first_level + run];
    for (size_t s = 0; s < rows->others; s++)
        margin += parameters[rows->levels[r * rows->others + s]];
    for (size_t c = 0; c < rows->column_count; c++) margin += slopes[c] * values[c];
    return margin;
}

/* An sf_chunk_visit. */
static void move_chunk(void *context, const sf_chunk *chunk)
{
    mover *self = context;
    const sf_effect_rows *rows = self->of->rows;
    const sf_effect_point point = self->point;
    strip own = {.first = chunk->first_row};
    for (size_t run = chunk->first_run; run < chunk->end_run; run++) {
        const double mean = point.is_seed ? mean_target(rows, run) : 0;
        for (size_t r = rows->runs[run]; r < rows->runs[run + 1]; r++) {
            double margin = point.constant;
            if (point.parameters) margin = margin_of(rows, point.parameters, run, r);
            if (point.is_seed)
                margin =
                    log((rows->targets[r] + mean) / 2) - (rows->offsets ? rows->offsets[r] : 0);
            own.plain[own.count++] = margin;
            if (own.count == STRIP_ROWS) weigh_strip(self, chunk->thread, &own);
        }
    }
    if (own.count) weigh_strip(self, chunk->thread, &own);
    sf_block_sums_close(&self->sums, chunk->thread);
}

sf_effect_measures sf_margins_move(const sf_margins *margins, sf_effect_point point)
{
    const sf_team *team = margins->rows->context->team;
    mover self = {margins, point, sf_block_sums_create(MEASURES, 2, team->threads)};
    sf_effect_rows_visit(margins->rows, move_chunk, &self);
    sf_summary_merge(&self.sums.summary, team);
    const sf_effect_measures measures = {sf_block_sum(&self.sums, DEVIANCE),
                                         sf_block_sum(&self.sums, SQUARES),
                                         sf_block_sum(&self.sums, INFORMATION),
                                         sf_block_sum(&self.sums, DECREMENT),
                                         sf_double_of(self.sums.summary.total.maxima[0]),
                                         sf_double_of(self.sums.summary.total.maxima[1])};
    sf_block_sums_free(&self.sums);
    return measures;
}
