#include "linear/glm/steps/separation.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

enum { MOST_NAMED = 12 };

/* Of the fastest column's pace. Where one column separates all rows, the others tilt a little. */
static const double least_share = 0.05;

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* When a reference level runs away, it is all other levels that move. So levels are measured
 * against their median; of two in the middle, against the one nearer to 0. */
static double usual_change(const sf_linear_terms *terms, const sf_design_block *block,
                           const double *step)
{
    double *changes = sf_alloc(block->width + 1, sizeof *changes);
    size_t count = 0;
    for (size_t c = block->first; c < block->first + block->width; c++)
        if (terms->roles[c] != SF_UNSEEN) changes[count++] = step[c];
    qsort(changes, count, sizeof *changes, compare_doubles);
    const double upper = changes[count / 2], lower = changes[(sf_max(count, 1) - 1) / 2];
    free(changes);
    return fabs(lower) < fabs(upper) ? lower : upper;
}

/* Raises `paces`, [design.count], to how far each column moves one output's margins. */
static void measure_paces(sf_runaway runaway, const double *step, double *paces)
{
    const sf_design *design = &runaway.terms->design;
    for (size_t b = 0; b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        const double usual = block->has_values ? 0 : usual_change(runaway.terms, block, step);
        for (size_t c = block->first; c < block->first + block->width; c++) {
            const double spread = block->has_values ? sqrt(runaway.variances[c]) : 1;
            if (runaway.terms->roles[c] != SF_UNSEEN)
                paces[c] = fmax(paces[c], fabs(step[c] - usual) * spread);
        }
    }
}

sf_status sf_refuse_separation(sf_runaway runaway, sf_error *error)
{
    const sf_design *design = &runaway.terms->design;
    double *paces = sf_alloc(design->count + 1, sizeof *paces), fastest = 0;
    for (size_t k = 0; k < runaway.outputs; k++)
        measure_paces(runaway, runaway.step + k * (design->count + 1), paces);
    sf_strings names = {0};
    for (;;) {
        size_t next = 0;
        for (size_t c = 0; c < design->count; c++)
            if (paces[c] > paces[next] * (1 + 1e-6)) next = c;
        fastest = fmax(fastest, paces[next]);
        if (!(paces[next] > least_share * fastest)) break;
        char *name = sf_design_name(design, next);
        sf_strings_take(&names, sf_format("'%.80s'", name));
        free(name);
        paces[next] = 0;
    }
    char *listed = sf_strings_join(&names, MOST_NAMED);
    sf_fail(error, SF_INVALID,
            "the linear model has no finite coefficients, because of separation: some rows are "
            "predicted perfectly by %s. Add a penalty, such as [linear] ridge = 1 or lambda = "
            "auto, or leave out those columns or rows",
            names.count ? listed : "the intercept");
    free(listed);
    sf_strings_clear(&names);
    free(paces);
    return error->status;
}
