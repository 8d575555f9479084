#include "linear/glm/steps/fits.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/glm/resources.h"

sf_fits sf_fits_create(sf_fits_plan plan)
{
    const size_t count = sf_glm_fit_count(plan.path->glm);
    return (sf_fits){plan, count, 0, sf_alloc(count, sizeof(sf_iteration *))};
}

void sf_fits_free(sf_fits *fits)
{
    for (size_t fit = 0; fit < fits->count; fit++) sf_iteration_destroy(fits->items[fit]);
    free(fits->items);
}

static bool is_under_way(const sf_fits *fits, size_t fit)
{
    return fits->items[fit] && !sf_iteration_is_done(fits->items[fit]);
}

static sf_status create_fit(sf_fits *fits, size_t fit, sf_error *error)
{
    const sf_fit_moments moments = sf_part_moments_of_fit(fits->plan.moments, fit);
    fits->items[fit] = sf_iteration_create(fits->plan.path, fit, moments, fits->plan.rows);
    sf_fit_moments_check(fits->plan.path->glm, &moments, error);
    return sf_glm_blame_fold(fit, error);
}

/* Ranks must agree, and their threads may differ in number. */
static size_t room_for_fits(const sf_glm *glm)
{
    uint64_t fewest = ~(uint64_t)sf_glm_fits_together(glm);
    sf_team_max(glm->context->team, &fewest, 1);
    return ~fewest;
}

sf_status sf_fits_begin(sf_fits *fits, sf_error *error)
{
    if (fits->begun == fits->count) return SF_OK;
    const sf_glm *glm = fits->plan.path->glm;
    const size_t room = room_for_fits(glm);
    size_t under_way = 0;
    for (size_t fit = 0; fit < fits->begun; fit++) under_way += is_under_way(fits, fit);
    double *start = sf_alloc(glm->parameters, sizeof *start);
    if (glm->settings->intercept)
        memcpy(start, fits->plan.constant, glm->parameters * sizeof *start);
    for (; !error->status && under_way < room && fits->begun < fits->count; under_way++) {
        const size_t fit = fits->begun++;
        if (create_fit(fits, fit, error)) break;
        sf_iteration_begin(fits->items[fit], start, (sf_alpha){fits->plan.alpha, true}, error);
    }
    free(start);
    return error->status;
}

void sf_fits_fold(const sf_fits *fits, const sf_glm_batch *batch, sf_workspace *space)
{
    for (size_t fit = 0; fit < fits->begun; fit++)
        if (is_under_way(fits, fit)) sf_iteration_fold(fits->items[fit], batch, space);
}

void sf_fits_flush(const sf_fits *fits)
{
    for (size_t fit = 0; fit < fits->begun; fit++)
        if (is_under_way(fits, fit)) sf_iteration_flush(fits->items[fit]);
}

void sf_fits_merge(const sf_fits *fits)
{
    for (size_t fit = 0; fit < fits->begun; fit++)
        if (is_under_way(fits, fit)) sf_iteration_merge(fits->items[fit]);
}

/* The fit to all rows goes first, since it may set the penalties. */
sf_status sf_fits_advance(sf_fits *fits, sf_error *error)
{
    for (size_t fit = 0; fit < fits->begun; fit++) {
        if (!is_under_way(fits, fit)) continue;
        if (sf_iteration_advance(fits->items[fit], error)) return error->status;
        if (fit == SF_WHOLE_FIT || is_under_way(fits, fit)) continue;
        sf_iteration_destroy(fits->items[fit]);
        fits->items[fit] = NULL;
    }
    return sf_fits_begin(fits, error);
}

double sf_fits_progress(const sf_fits *fits)
{
    const size_t penalties = fits->plan.path->count;
    size_t solved = 0;
    for (size_t fit = 0; fit < fits->begun; fit++)
        solved += fits->items[fit] ? sf_iteration_position(fits->items[fit]) : penalties;
    return (double)solved / (double)(fits->count * penalties);
}

void sf_fits_save(const sf_fits *fits, sf_record *state)
{
    sf_record_put_integer(state, "begun", (int64_t)fits->begun);
    for (size_t fit = 0; fit < fits->begun; fit++)
        if (fits->items[fit])
            sf_iteration_save(fits->items[fit], sf_record_group(state, sf_numbered(fit).text));
}

sf_status sf_fits_restore(sf_fits *fits, const sf_record *state, sf_error *error)
{
    const size_t begun = (size_t)sf_record_integer(state, "begun", error);
    if (begun == 0 || begun > fits->count) return sf_record_reject("begun", error);
    fits->begun = begun;
    for (size_t fit = 0; !error->status && fit < begun; fit++) {
        const sf_record *saved = sf_record_find(state, sf_numbered(fit).text);
        if ((saved || fit == SF_WHOLE_FIT) && create_fit(fits, fit, error) == SF_OK)
            sf_iteration_restore(fits->items[fit], saved, error);
    }
    return error->status;
}
