/* The last phase of an iterated model, which replaces its classical errors. */
#include "linear/glm/task.h"

static bool is_needed(const sf_glm_task *self)
{
    return sf_linear_has_sandwich(self->glm.settings);
}

static sf_status open_scores(sf_glm_task *self, sf_error *error)
{
    sf_iteration *fit = self->fits.items[SF_WHOLE_FIT];
    if (!fit || !sf_iteration_is_done(fit)) return sf_record_reject("fits", error);
    self->scores = sf_scores_create(&self->feed, fit);
    return SF_OK;
}

static sf_status restore(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    const sf_glm *glm = &self->glm;
    const sf_record *results = sf_record_get(state, "results", SF_GROUP, SF_ANY_COUNT, error);
    if (results) sf_record_put_members(self->results, results);
    size_t fitted = 0;
    for (size_t c = 0; c < glm->columns; c++) fitted += glm->terms->roles[c] == SF_FITTED;
    if (fitted == 0) sf_record_array(self->results, "coefficients", SF_DOUBLES, 1, &fitted);
    sf_record_get(self->results, "coefficients", SF_DOUBLES, glm->outputs * fitted, error);
    sf_record_get(self->results, "intercept", SF_DOUBLES, glm->outputs, error);
    return sf_scores_restore(self->scores, sf_record_find(state, "scores"), error);
}

static void save(const sf_glm_task *self, sf_record *state)
{
    sf_record_put_members(sf_record_group(state, "results"), self->results);
    sf_scores_save(self->scores, sf_record_group(state, "scores"));
}

static sf_status fold(sf_glm_task *self, const sf_rows *rows, sf_error *error)
{
    return sf_scores_fold(self->scores, rows, error);
}

static void merge(sf_glm_task *self)
{
    sf_scores_merge(self->scores);
}

static sf_status advance(sf_glm_task *self, bool *repeats, sf_error *error)
{
    return sf_scores_advance(self->scores, self->results, repeats, error);
}

const sf_glm_phase_type sf_glm_errors_phase = {
    .is_needed = is_needed,
    .open = open_scores,
    .restore = restore,
    .save = save,
    .fold_tile = fold,
    .merge = merge,
    .advance = advance,
};
