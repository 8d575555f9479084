#include "linear/glm/problem.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/gram/gram.h"

static sf_grid *create_grid(const sf_frame *frame)
{
    const sf_team *team = frame->context->team;
    size_t rows = (size_t)frame->settings->grid.rows,
           columns = (size_t)frame->settings->grid.columns;
    if (rows == 0)
        sf_gram_grid_shape(sf_gram_dense_count(&frame->terms.design), team->size, &rows, &columns);
    return sf_grid_create(team, rows, columns);
}

sf_glm sf_glm_create(const sf_frame *frame)
{
    const sf_design *design = &frame->terms.design;
    sf_glm glm = {.context = frame->context,
                  .settings = frame->settings,
                  .terms = &frame->terms,
                  .grid = create_grid(frame),
                  .distribution = sf_linear_distribution(frame->settings, frame->context),
                  .columns = design->count,
                  .outputs = 1,
                  .parameters = design->count + 1,
                  .dense = sf_alloc(design->count, sizeof(size_t)),
                  .places = sf_alloc(design->count, sizeof(size_t)),
                  .centres = sf_alloc(design->count, sizeof(double)),
                  .substitutions = sf_substitutions_create(design->count)};
    for (size_t c = 0; c < design->count; c++) {
        const bool is_dense = !sf_design_block_of(design, c)->has_levels;
        glm.places[c] = is_dense ? glm.dense_count : SF_NOT_FOUND;
        if (is_dense) glm.dense[glm.dense_count++] = c;
    }
    return glm;
}

void sf_glm_free(sf_glm *glm)
{
    sf_grid_release(glm->grid);
    sf_strings_clear(&glm->classes);
    free(glm->dense);
    free(glm->places);
    free(glm->centres);
    sf_substitutions_free(&glm->substitutions);
}

void sf_glm_set_classes(sf_glm *glm, sf_strings classes)
{
    glm->classes = classes;
    glm->outputs = glm->distribution.family == SF_MULTINOMIAL ? classes.count : 1;
    glm->parameters = glm->outputs * (glm->columns + 1);
}

void sf_glm_set_centres(sf_glm *glm, const double *means)
{
    for (size_t i = 0; glm->settings->intercept && i < glm->dense_count; i++)
        glm->centres[glm->dense[i]] = means[glm->dense[i]];
}

sf_status sf_glm_check_part(const sf_glm *glm, double weight, sf_error *error)
{
    if (weight > 0 || !glm->folds) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "one of the %zu folds has no row that the linear model can use, as %s; set "
                   "[validation] folds to fewer",
                   glm->folds->count,
                   glm->folds->kind == SF_ORDERED_FOLDS
                       ? "too few rows with all features differ in [validation] order"
                       : "too many lack a feature");
}

double sf_glm_plain_intercept(const sf_glm *glm, const double *parameters)
{
    long double intercept = parameters[glm->columns];
    for (size_t c = 0; c < glm->columns; c++)
        intercept -= (long double)parameters[c] * sf_glm_origins(glm)[c];
    return (double)intercept;
}

const char *sf_glm_target_name(const sf_glm *glm)
{
    const sf_schema *schema = &glm->context->table->schema;
    return schema->columns[schema->target].name;
}

sf_status sf_glm_blame_fold(size_t fit, sf_error *error)
{
    if (fit == SF_WHOLE_FIT) return error->status;
    return sf_error_locate(error, "in the rows that fold %zu is fitted to", fit);
}
