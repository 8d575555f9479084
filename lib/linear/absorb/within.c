#include "linear/absorb/within.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/glm/rows/block_sums.h"

typedef struct {
    const sf_within *within;
    sf_span_visit *visit;
    void *context;
} walk;

/* Sets `out`, [count][width], to some rows less their shared effects and less `origin`. */
static void take_out_effects(const sf_within *within, size_t first, size_t count,
                             const double *restrict origin, double *restrict out)
{
    const size_t width = within->rows->width, others = within->rows->others;
    for (size_t r = first; r < first + count; r++, out += width) {
        if (within->values)
            for (size_t c = 0; c < width; c++) out[c] = within->values[r * width + c] - origin[c];
        else
            for (size_t c = 0; c < width; c++) out[c] = -origin[c];
        for (size_t s = 0; s < others; s++) {
            const double *effects = within->effects + within->rows->levels[r * others + s] * width;
            for (size_t c = 0; c < width; c++) out[c] -= effects[c];
        }
    }
}

/* Means are taken about the run's heaviest row, so that their rounding is small beside what is
 * left. `space` is [SF_SPAN_ROWS + 2][width]. */
static void walk_run(const walk *self, size_t thread, size_t run, double *space)
{
    const sf_within *within = self->within;
    const size_t width = within->rows->width;
    const size_t first = within->rows->runs[run], end = within->rows->runs[run + 1];
    double *restrict origin = space, *restrict mean = space + width, *restrict span = mean + width;
    double weight = 0, greatest = 0;
    size_t heaviest = first;
    for (size_t r = first; r < end; r++) {
        weight += within->weights[r];
        heaviest = within->weights[r] > greatest ? r : heaviest;
        greatest = within->weights[r] > greatest ? within->weights[r] : greatest;
    }
    if (!(weight > 0)) return;
    memset(mean, 0, width * sizeof *mean);
    const double *zeros = mean;
    take_out_effects(within, heaviest, 1, zeros, span);
    memcpy(origin, span, width * sizeof *origin);
    for (size_t start = first; start < end; start += SF_SPAN_ROWS) {
        const size_t count = sf_min(SF_SPAN_ROWS, end - start);
        take_out_effects(within, start, count, origin, span);
        for (size_t i = 0; i < count; i++) {
            const double factor = within->weights[start + i];
            for (size_t c = 0; c < width; c++) mean[c] += factor * span[i * width + c];
        }
    }
    for (size_t c = 0; c < width; c++) mean[c] /= weight;
    for (size_t c = 0; within->means && c < width; c++)
        within->means[run * width + c] = origin[c] + mean[c];
    for (size_t start = first; start < end; start += SF_SPAN_ROWS) {
        const size_t count = sf_min(SF_SPAN_ROWS, end - start);
        if (end - first > SF_SPAN_ROWS) take_out_effects(within, start, count, origin, span);
        for (size_t i = 0; i < count; i++)
            for (size_t c = 0; c < width; c++) span[i * width + c] -= mean[c];
        self->visit(self->context, &(sf_span){thread, start, count, span});
    }
}

/* An sf_chunk_visit. */
static void walk_chunk(void *context, const sf_chunk *chunk)
{
    const walk *self = context;
    double *space = sf_alloc_aligned((SF_SPAN_ROWS + 2) * self->within->rows->width, sizeof *space);
    for (size_t run = chunk->first_run; run < chunk->end_run; run++)
        walk_run(self, chunk->thread, run, space);
    self->visit(self->context, &(sf_span){chunk->thread, chunk->end_row, 0, NULL});
    free(space);
}

void sf_within_visit(const sf_within *within, sf_span_visit *visit, void *context)
{
    sf_effect_rows_visit(within->rows, walk_chunk, &(walk){within, visit, context});
}

enum { PANEL_STRIDE = SF_SPAN_ROWS + SF_LANES };

/* A thread's rows, on their way to the kernel. */
typedef struct {
    size_t count;
    double columns[][PANEL_STRIDE] __attribute__((aligned(64)));
} panel;

typedef struct {
    const sf_within *within;
    bool of_scores;
    size_t order; /* of the kernel's matrix */
    panel **panels;
    sf_block_sums sums;
} multiplication;

static void flush_panel(const multiplication *self, size_t thread)
{
    panel *own = self->panels[thread];
    const size_t padded = sf_round_up(own->count, SF_LANES);
    for (size_t c = 0; c < self->order; c++)
        for (size_t i = own->count; i < padded; i++) own->columns[c][i] = 0;
    if (padded)
        self->within->rows->context->kernels->gram(*own->columns, PANEL_STRIDE, padded, self->order,
                                                   self->sums.open[thread]);
    own->count = 0;
}

/* An sf_span_visit. */
static void multiply_span(void *context, const sf_span *span)
{
    multiplication *self = context;
    const sf_within *within = self->within;
    const size_t width = within->rows->width;
    panel *own = self->panels[span->thread];
    if (span->count == 0 || own->count + span->count > SF_SPAN_ROWS)
        flush_panel(self, span->thread);
    if (span->count == 0) sf_block_sums_close(&self->sums, span->thread);
    for (size_t i = 0, at = own->count; i < span->count; i++) {
        const size_t r = span->first + i;
        const double root = self->of_scores
                                ? within->weights[r] * within->values[(r + 1) * width - 1]
                                : sqrt(within->weights[r]);
        for (size_t c = 0; c < width; c++)
            own->columns[c][at + i] = root * span->values[i * width + c];
    }
    own->count += span->count;
}

double *sf_within_products(const sf_within *within, bool of_scores)
{
    const sf_team *team = within->rows->context->team;
    const size_t width = within->rows->width, order = sf_round_up(width, SF_GRAM_BLOCK);
    multiplication self = {within, of_scores, order, sf_alloc(team->threads, sizeof(panel *)),
                           sf_block_sums_create(order * order, 0, team->threads)};
    for (size_t thread = 0; thread < team->threads; thread++)
        self.panels[thread] =
            sf_alloc_aligned(sizeof(panel) + order * PANEL_STRIDE * sizeof(double), 1);
    sf_within_visit(within, multiply_span, &self);
    sf_summary_merge(&self.sums.summary, team);

    double *products = sf_alloc(width * width, sizeof *products);
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j <= i; j++)
            products[i * width + j] = products[j * width + i] =
                sf_block_sum(&self.sums, i * order + j);
    for (size_t thread = 0; thread < team->threads; thread++) free(self.panels[thread]);
    free(self.panels);
    sf_block_sums_free(&self.sums);
    return products;
}
