/* The phases that find the solutions. */
#include "linear/glm/task.h"

#include "linear/glm/steps/working_set.h"

static bool takes_grams(const sf_glm_task *self)
{
    const sf_glm *glm = &self->glm;
    return sf_gram_path_serves(glm->settings, glm->distribution, &glm->terms->design, glm->columns,
                               glm->dense_count);
}

static bool takes_steps(const sf_glm_task *self)
{
    return !takes_grams(self);
}

/* What every phase from the first pass over batches needs. */
static void open_model(sf_glm_task *self)
{
    const sf_glm *glm = &self->glm;
    self->feed = sf_feed_create(glm, &self->frame, sf_glm_task_classes(self));
    self->path = sf_glm_path_create(glm);
    self->choice = sf_choice_create(&self->path);
    self->constant = sf_record_doubles(self->data, "constant", glm->parameters);
    self->constant_alpha = sf_record_doubles(self->data, "constant_alpha", 1);
    self->likelihood = (sf_likelihood_terms *)sf_record_doubles(
        self->data, "likelihood", sizeof *self->likelihood / sizeof(double));
}

/* Batches change with the substitutions. */
static void renew_feed(sf_glm_task *self)
{
    sf_feed_free(&self->feed);
    self->feed = sf_feed_create(&self->glm, &self->frame, sf_glm_task_classes(self));
}

static void save_model(const sf_glm_task *self, sf_record *state)
{
    sf_record_put_members(state, self->data);
    sf_record_put_members(sf_record_group(state, "path"), self->path.data);
    sf_record_put_doubles(state, "centres", self->glm.centres, self->glm.columns);
    sf_substitutions_save(&self->glm.substitutions, state);
    sf_summary_save(&self->choice.sums.summary, state, "choice");
    sf_summary_save(&self->feed.coverage, state, "coverage");
}

static sf_status restore_model(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    sf_record_read_members(state, self->data, error);
    sf_record_read_members(sf_record_find(state, "path"), self->path.data, error);
    sf_record_read(state, "centres", SF_DOUBLES, self->glm.centres, self->glm.columns, error);
    sf_substitutions_restore(&self->glm.substitutions, &self->glm.terms->design, state, error);
    if (self->glm.substitutions.count) renew_feed(self);
    sf_summary_restore(&self->choice.sums.summary, state, "choice", error);
    return sf_summary_restore(&self->feed.coverage, state, "coverage", error);
}

static sf_status open_grams(sf_glm_task *self, sf_error *error)
{
    (void)error;
    open_model(self);
    if (self->phase == SF_GLM_GRAMS) self->grams = sf_gram_path_create(&self->glm);
    return SF_OK;
}

static sf_status restore_grams(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    if (restore_model(self, state, error) || !self->grams) return error->status;
    return sf_gram_path_restore(self->grams, sf_record_find(state, "grams"), error);
}

static void save_grams(const sf_glm_task *self, sf_record *state)
{
    save_model(self, state);
    if (self->grams) sf_gram_path_save(self->grams, sf_record_group(state, "grams"));
}

static void fold_grams(void *task, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_gram_path_fold(((sf_glm_task *)task)->grams, batch, space);
}

static void merge_grams(sf_glm_task *self)
{
    sf_frame_merge(&self->frame);
    sf_gram_path_merge(self->grams);
}

static sf_status solve_grams(sf_glm_task *self, bool *repeats, sf_error *error)
{
    *repeats = false;
    if (sf_frame_settle(&self->frame, error)) return error->status;
    sf_gram_path_solve(self->grams, sf_frame_rows(&self->frame).used, &self->path, &self->choice,
                       self->constant, error);
    sf_gram_path_destroy(self->grams);
    self->grams = NULL;
    return error->status;
}

const sf_glm_phase_type sf_glm_grams_phase = {
    .is_needed = takes_grams,
    .open = open_grams,
    .restore = restore_grams,
    .save = save_grams,
    .fold_batch = fold_grams,
    .merge = merge_grams,
    .advance = solve_grams,
};

static sf_status open_moments(sf_glm_task *self, sf_error *error)
{
    const sf_glm *glm = &self->glm;
    if (sf_linear_needs_descent(glm->settings, glm->distribution) &&
        sf_working_set_check(glm, error))
        return error->status;
    if (sf_scores_check(glm, error)) return error->status;
    open_model(self);
    self->moments = sf_part_moments_create(glm);
    return SF_OK;
}

static sf_status restore_moments(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    restore_model(self, state, error);
    return sf_summary_restore(&self->moments.summary, state, "moments", error);
}

static void save_moments(const sf_glm_task *self, sf_record *state)
{
    save_model(self, state);
    sf_summary_save(&self->moments.summary, state, "moments");
}

static void fold_moments(void *task, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_part_moments_fold(&((sf_glm_task *)task)->moments, batch, space);
}

static void merge_moments(sf_glm_task *self)
{
    sf_frame_merge(&self->frame);
    sf_summary_merge(&self->moments.summary, self->glm.context->team);
}

static sf_status take_moments(sf_glm_task *self, bool *repeats, sf_error *error)
{
    *repeats = false;
    sf_glm *glm = &self->glm;
    sf_frame_settle(&self->frame, error);
    for (size_t part = 0; !error->status && part < sf_glm_part_count(glm); part++)
        sf_glm_check_part(glm, sf_part_moments_weight(&self->moments, part), error);
    if (error->status) return error->status;
    sf_fit_moments whole = sf_part_moments_of_fit(&self->moments, SF_WHOLE_FIT);
    sf_fit_moments_check(glm, &whole, error);
    sf_glm_set_centres(glm, whole.means);
    sf_constant_model(glm, &whole, self->constant);
    sf_fit_moments_free(&whole);
    return error->status;
}

const sf_glm_phase_type sf_glm_moments_phase = {
    .is_needed = takes_steps,
    .open = open_moments,
    .restore = restore_moments,
    .save = save_moments,
    .fold_batch = fold_moments,
    .merge = merge_moments,
    .advance = take_moments,
};

static bool has_offset(const sf_glm *glm)
{
    return glm->context->table->schema.offset != SF_NOT_FOUND;
}

/* A path of negative binomials starts from that of the constant model, and is scored under it. */
static bool estimates_constant_alpha(const sf_glm *glm)
{
    return glm->distribution.family == SF_NEGATIVE_BINOMIAL &&
           sf_linear_is_penalised(glm->settings);
}

static bool needs_constant(const sf_glm_task *self)
{
    const sf_distribution distribution = self->glm.distribution;
    const bool is_exact =
        sf_is_least_squares(distribution) ||
        (distribution.link == SF_LINK_LOG &&
         (distribution.family == SF_POISSON || distribution.family == SF_NEGATIVE_BINOMIAL));
    return estimates_constant_alpha(&self->glm) || (has_offset(&self->glm) && !is_exact);
}

static bool needs_null(const sf_glm_task *self)
{
    return self->glm.distribution.family == SF_NEGATIVE_BINOMIAL && has_offset(&self->glm);
}

static void create_constant_fit(sf_glm_task *self)
{
    self->constant_fit = sf_iteration_create_constant(
        &self->glm, sf_part_moments_of_fit(&self->moments, SF_WHOLE_FIT));
}

static sf_status begin_constant(sf_glm_task *self, sf_error *error)
{
    const sf_alpha alpha = self->phase == SF_GLM_NULL
                               ? (sf_alpha){self->path.alphas[sf_glm_task_chosen(self)], false}
                               : (sf_alpha){0, estimates_constant_alpha(&self->glm)};
    create_constant_fit(self);
    return sf_iteration_begin(self->constant_fit, self->constant, alpha, error);
}

/* The two phases have one state, which lasts only while either does. */
static sf_status restore_constant(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    if (self->constant_fit || (self->phase != SF_GLM_CONSTANT && self->phase != SF_GLM_NULL))
        return SF_OK;
    create_constant_fit(self);
    return sf_iteration_restore(self->constant_fit, sf_record_find(state, "constant_fit"), error);
}

static void save_constant(const sf_glm_task *self, sf_record *state)
{
    if (self->constant_fit)
        sf_iteration_save(self->constant_fit, sf_record_group(state, "constant_fit"));
}

static void fold_constant(void *task, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_iteration_fold(((sf_glm_task *)task)->constant_fit, batch, space);
}

static void merge_constant(sf_glm_task *self)
{
    sf_iteration_merge(self->constant_fit);
}

static sf_status advance_constant(sf_glm_task *self, bool *repeats, sf_error *error)
{
    if (!sf_iteration_is_done(self->constant_fit) &&
        sf_iteration_advance(self->constant_fit, error))
        return error->status;
    *repeats = !sf_iteration_is_done(self->constant_fit);
    if (*repeats) return SF_OK;
    const double *solution = sf_iteration_solution(self->constant_fit, self->constant_alpha);
    memcpy(self->constant, solution, self->glm.parameters * sizeof *solution);
    sf_iteration_destroy(self->constant_fit);
    self->constant_fit = NULL;
    return SF_OK;
}

const sf_glm_phase_type sf_glm_constant_phase = {
    .is_needed = needs_constant,
    .begin = begin_constant,
    .restore = restore_constant,
    .save = save_constant,
    .fold_batch = fold_constant,
    .merge = merge_constant,
    .advance = advance_constant,
};

const sf_glm_phase_type sf_glm_null_phase = {
    .is_needed = needs_null,
    .begin = begin_constant,
    .restore = restore_constant,
    .save = save_constant,
    .fold_batch = fold_constant,
    .merge = merge_constant,
    .advance = advance_constant,
};

static sf_status open_path(sf_glm_task *self, sf_error *error)
{
    (void)error;
    self->fits =
        sf_fits_create((sf_fits_plan){&self->path, &self->moments, self->constant,
                                      *self->constant_alpha, sf_frame_rows(&self->frame).used});
    return SF_OK;
}

static sf_status begin_path(sf_glm_task *self, sf_error *error)
{
    return sf_fits_begin(&self->fits, error);
}

static sf_status restore_path(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    return sf_fits_restore(&self->fits, sf_record_find(state, "fits"), error);
}

static void save_path(const sf_glm_task *self, sf_record *state)
{
    sf_fits_save(&self->fits, sf_record_group(state, "fits"));
}

static void fold_path(void *task, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_fits_fold(&((sf_glm_task *)task)->fits, batch, space);
}

static void merge_path(sf_glm_task *self)
{
    sf_fits_merge(&self->fits);
}

/* A penalty is on the design's own coefficients, and bounds the condition itself. */
static bool changes_columns(sf_glm_task *self)
{
    sf_glm *glm = &self->glm;
    if (sf_linear_is_penalised(glm->settings) || glm->dense_count == 0) return false;
    const sf_gram *gram = sf_iteration_first_gram(self->fits.items[SF_WHOLE_FIT]);
    return gram && sf_substitutions_extend(&glm->substitutions, gram, glm->settings->intercept,
                                           glm->centres);
}

static sf_status restart_path(sf_glm_task *self, sf_error *error)
{
    sf_fits_free(&self->fits);
    renew_feed(self);
    open_path(self, error);
    return begin_path(self, error);
}

static sf_status advance_path(sf_glm_task *self, bool *repeats, sf_error *error)
{
    *repeats = changes_columns(self);
    if (*repeats) return restart_path(self, error);
    sf_fits_advance(&self->fits, error);
    *repeats = sf_fits_progress(&self->fits) < 1;
    return error->status;
}

const sf_glm_phase_type sf_glm_path_phase = {
    .is_needed = takes_steps,
    .open = open_path,
    .begin = begin_path,
    .restore = restore_path,
    .save = save_path,
    .fold_batch = fold_path,
    .merge = merge_path,
    .advance = advance_path,
};
