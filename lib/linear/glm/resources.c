#include "linear/glm/resources.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/errors/sandwich.h"
#include "linear/errors/scores.h"
#include "linear/glm/assessment.h"
#include "linear/glm/rows/feed.h"
#include "linear/glm/steps/gram_path.h"
#include "linear/glm/steps/working_set.h"
#include "linear/gram/exact.h"
#include "linear/solve/elimination.h"
#include "model/auc.h"

/* Fits share a pass while all of them together take no more than this. */
static const double shared_bytes = 200e6;
enum { MOST_TOGETHER = 16 };

typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    sf_distribution distribution;
    const sf_design *design; /* null until the levels are known */
    size_t columns, dense, outputs, ranks;
} extent;

static double square_bytes(size_t order)
{
    return (double)sizeof(double) * (double)order * (double)order;
}

static double whole_gram_bytes(const extent *of)
{
    return of->design ? sf_design_gram_bytes(of->context, of->design, of->ranks)
                      : sf_gram_bytes(of->context, of->columns, of->ranks, 1);
}

/* A lasso has no more columns that are not 0 than there are rows, and an elastic net few more. */
static size_t working_columns(const extent *of)
{
    if (sf_working_set_is_whole(of->settings, of->columns, of->dense)) return of->columns;
    const size_t rows = (size_t)of->context->table->rows[SF_INPUT].end;
    return sf_min(of->columns, 3 * rows);
}

static double fit_bytes(const extent *of)
{
    const size_t parameters = of->outputs * (of->columns + 1);
    const double vectors = sf_block_sums_bytes(parameters, of->context->team->threads) +
                           (double)(10 * parameters * sizeof(double));
    if (!sf_linear_needs_descent(of->settings, of->distribution))
        return vectors + 2 * whole_gram_bytes(of) +
               (of->design ? sf_elimination_bytes(of->context, of->design) : 0);
    if (sf_working_set_is_sparse(of->design, of->outputs))
        return vectors + 3 * whole_gram_bytes(of) + sf_elimination_bytes(of->context, of->design);
    const size_t columns = sf_min(working_columns(of), sf_working_set_limit(of->outputs));
    const size_t pairs = sf_max(of->outputs * (of->outputs - 1) / 2, 1);
    const double gram = columns == of->columns && !sf_gram_is_wide(of->dense)
                            ? whole_gram_bytes(of)
                            : sf_gram_exact_bytes(of->context, columns);
    const double panels = sf_gram_panel_bytes(of->context, sf_min(columns, of->dense));
    return vectors + panels + (double)pairs * (gram - panels) +
           3 * square_bytes(of->outputs * (columns + 1));
}

static size_t fits_together(const extent *of)
{
    return sf_max(sf_min((size_t)(shared_bytes / fit_bytes(of)), MOST_TOGETHER), 1);
}

size_t sf_glm_fits_together(const sf_glm *glm)
{
    return fits_together(&(extent){glm->context, glm->settings, glm->distribution,
                                   &glm->terms->design, glm->columns, glm->dense_count,
                                   glm->outputs, glm->context->team->size});
}

static double solver_bytes(const extent *of, size_t fits)
{
    const size_t threads = of->context->team->threads;
    if (!sf_gram_path_serves(of->settings, of->distribution, of->design, of->columns, of->dense))
        return (double)sf_min(fits, fits_together(of)) * fit_bytes(of) +
               sf_block_sums_bytes(4 * fits * of->columns, threads);
    return (double)fits * whole_gram_bytes(of) +
           (double)(fits + 2 * sf_min(fits, threads)) * square_bytes(of->columns);
}

static double bytes_of(const extent *of)
{
    const sf_context *context = of->context;
    const sf_table *table = context->table;
    const size_t fits = 1 + sf_linear_fold_count(of->settings);
    const size_t solutions = (fits + 1) * sf_linear_penalty_count(of->settings);
    const size_t tile_columns = 2 * table->schema.count + 3 * of->dense + 4 * of->outputs;
    const size_t doubles = solutions * of->outputs * (of->columns + 1) +
                           context->team->threads * tile_columns * sf_tile_stride(table);
    double bytes = solver_bytes(of, fits) + (double)(doubles * sizeof(double));
    bytes += sf_scores_bytes(context, of->settings, of->columns, of->outputs, whole_gram_bytes(of));
    if (of->design) bytes += sf_bases_bytes(context, of->design);
    if (sf_assessment_ranks_rows(of->distribution, fits > 1 || context->has_validation)) {
        const double all = sf_chosen_on_a_rank(context->chosen, table, of->ranks);
        const double share = of->settings->job.validation_share;
        bytes += SF_AUC_ROW_BYTES * (share > 0 ? share * all : all);
    }
    return bytes;
}

double sf_glm_memory(const sf_context *context, const void *settings, size_t ranks)
{
    const sf_schema *schema = &context->table->schema;
    extent of = {context,
                 settings,
                 sf_linear_distribution(settings, context),
                 NULL,
                 schema->feature_count,
                 schema->feature_count,
                 1,
                 ranks};
    sf_design design;
    if (sf_frame_foresee(context, settings, &design)) {
        of.design = &design;
        of.columns = design.count;
        of.dense = 0;
        for (size_t b = 0; b < design.block_count; b++) of.dense += !design.blocks[b].has_levels;
    }
    if (of.distribution.family == SF_MULTINOMIAL) {
        const size_t levels =
            context->levels ? sf_levels_count(context->levels, schema->target) : 0;
        of.outputs = sf_max(sf_min(levels, SF_MAX_LINEAR_CLASSES), 3);
    }
    const double bytes = of.columns > SF_MAX_MODEL_COLUMNS ? 0 : bytes_of(&of);
    sf_design_free(&design);
    return bytes;
}

static void explain_penalty(const sf_linear_settings *settings)
{
    const size_t count = sf_linear_penalty_count(settings), folds = sf_linear_fold_count(settings);
    if (sf_linear_has_lambda(settings))
        printf("Its elastic net has an l1_ratio of %g, on %s columns\n", settings->l1_ratio,
               settings->standardize ? "standardised" : "unscaled");
    if (count > 1)
        printf("It tries %zu penalties, and keeps the %s\n", count,
               settings->choose == SF_CHOOSE_BEST
                   ? "one that scores best"
                   : "strongest that scores within a standard error of the best");
    if (folds > 0) printf("It is scored by %zu folds, and then fitted to all rows\n", folds);
}

void sf_glm_explain(const sf_context *context, const void *settings)
{
    const sf_table *table = context->table;
    const sf_schema *schema = &table->schema;
    const sf_distribution distribution = sf_linear_distribution(settings, context);
    const bool may_have_more =
        ((const sf_linear_settings *)settings)->family < 0 && distribution.family == SF_BINOMIAL;
    printf("The linear model has the family %s%s and the link %s\n",
           sf_family_name(distribution.family),
           may_have_more ? ", or multinomial for more than two classes," : "",
           sf_link_name(distribution.link));
    explain_penalty(settings);
    sf_sandwich_explain(settings);
    if (sf_gram_path_serves(settings, distribution, NULL, schema->feature_count,
                            schema->feature_count))
        return;
    char *bytes = sf_format_bytes(sf_feed_room(table));
    printf("Its rows are kept in memory if all ranks together have about %s to spare, and are "
           "else read for each step\n",
           bytes);
    free(bytes);
}
