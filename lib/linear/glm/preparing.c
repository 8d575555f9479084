/* The phases that come before batches can be made. */
#include "linear/glm/task.h"

static bool needs_preparing(const sf_glm_task *self)
{
    return !sf_frame_is_prepared(&self->frame);
}

static sf_status prepare(sf_glm_task *self, const sf_rows *rows, sf_error *error)
{
    return sf_frame_prepare(&self->frame, rows, error);
}

static void merge_frame(sf_glm_task *self)
{
    sf_frame_merge(&self->frame);
}

static sf_status advance_frame(sf_glm_task *self, bool *repeats, sf_error *error)
{
    sf_frame_advance(&self->frame, error);
    *repeats = needs_preparing(self);
    return error->status;
}

const sf_glm_phase_type sf_glm_prepare_phase = {
    .is_needed = needs_preparing,
    .fold_tile = prepare,
    .merge = merge_frame,
    .advance = advance_frame,
};

static bool has_named_classes(const sf_glm_task *self)
{
    const sf_schema *schema = &self->glm.context->table->schema;
    return self->glm.distribution.family == SF_MULTINOMIAL ||
           schema->columns[schema->target].has_levels;
}

/* As for any number of classes, so that the refusals below can be in a linear model's words. */
static sf_status open_classes(sf_glm_task *self, sf_error *error)
{
    return sf_target_create(self->glm.context, SF_LOSS_SOFTMAX, &self->target, error);
}

static sf_status check_class_count(const sf_glm *glm, int64_t count, sf_error *error)
{
    const char *name = sf_glm_target_name(glm);
    if (count == 1)
        return sf_fail(error, SF_INVALID,
                       "the target '%s' is the same in every training row, and the family %s needs "
                       "two classes",
                       name, sf_family_name(glm->distribution.family));
    if (count > 2 && glm->distribution.family == SF_BINOMIAL)
        return sf_fail(error, SF_INVALID,
                       "the target '%s' has more than two classes; set [linear] family = "
                       "multinomial",
                       name);
    if (count <= SF_MAX_LINEAR_CLASSES) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "the target '%s' has more than %d classes, which is the limit for a linear "
                   "model; if its values are not classes, it needs numbers and another family",
                   name, SF_MAX_LINEAR_CLASSES);
}

static sf_status settle_classes(sf_glm_task *self, sf_error *error)
{
    if (check_class_count(&self->glm, self->target.classes->count, error) ||
        sf_target_settle(&self->target, error))
        return error->status;
    sf_record *named = sf_record_create();
    sf_target_save(&self->target, named);
    const sf_strings borrowed = sf_record_texts(named, "classes", error);
    sf_strings names = {0};
    sf_strings_extend(&names, &borrowed);
    sf_record_destroy(named);
    if (names.count < 2) sf_record_reject("first_classes", error);
    sf_glm_set_classes(&self->glm, names);
    return error->status;
}

static sf_status restore_classes(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    if (sf_target_restore_survey(&self->target, state, error)) return error->status;
    return self->phase > SF_GLM_CLASSES ? settle_classes(self, error) : SF_OK;
}

static void save_classes(const sf_glm_task *self, sf_record *state)
{
    sf_target_save_survey(&self->target, state);
}

static sf_status survey_classes(sf_glm_task *self, const sf_rows *rows, sf_error *error)
{
    (void)error;
    sf_target_survey(&self->target, rows);
    return SF_OK;
}

static void merge_classes(sf_glm_task *self)
{
    sf_target_merge(&self->target);
}

static sf_status advance_classes(sf_glm_task *self, bool *repeats, sf_error *error)
{
    *repeats = false;
    return settle_classes(self, error);
}

const sf_glm_phase_type sf_glm_classes_phase = {
    .is_needed = has_named_classes,
    .open = open_classes,
    .restore = restore_classes,
    .save = save_classes,
    .fold_tile = survey_classes,
    .merge = merge_classes,
    .advance = advance_classes,
};

static bool has_folds(const sf_glm_task *self)
{
    return sf_linear_fold_count(self->glm.settings) > 0;
}

static sf_status open_folds(sf_glm_task *self, sf_error *error)
{
    (void)error;
    sf_glm *glm = &self->glm;
    const size_t classes = glm->distribution.family == SF_BINOMIAL ? 2 : glm->outputs;
    self->folding = sf_folding_create(glm->context, sf_linear_fold_count(glm->settings), classes,
                                      glm->settings->job.seed);
    glm->folds = sf_folding_folds(self->folding);
    return SF_OK;
}

static sf_status restore_folds(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    if (sf_folding_restore(self->folding, sf_record_find(state, "folds"), error))
        return error->status;
    const bool is_past = self->phase > SF_GLM_FOLDS;
    return sf_folding_is_done(self->folding) == is_past ? SF_OK : sf_record_reject("folds", error);
}

static void save_folds(const sf_glm_task *self, sf_record *state)
{
    sf_folding_save(self->folding, sf_record_group(state, "folds"));
}

static sf_status tally_folds(sf_glm_task *self, const sf_rows *rows, sf_error *error)
{
    if (rows->section != SF_INPUT) return SF_OK;
    if (self->glm.folds->classes == 1) return sf_folding_fold(self->folding, rows, NULL, error);
    double labels[SF_MAX_TILE_ROWS];
    if (sf_label_rows(&self->glm, sf_glm_task_classes(self), rows, labels, error))
        return error->status;
    return sf_folding_fold(self->folding, rows, labels, error);
}

static void merge_folds(sf_glm_task *self)
{
    sf_folding_merge(self->folding);
}

static sf_status advance_folds(sf_glm_task *self, bool *repeats, sf_error *error)
{
    sf_folding_advance(self->folding, error);
    *repeats = !sf_folding_is_done(self->folding);
    return error->status;
}

const sf_glm_phase_type sf_glm_folds_phase = {
    .is_needed = has_folds,
    .open = open_folds,
    .restore = restore_folds,
    .save = save_folds,
    .fold_tile = tally_folds,
    .merge = merge_folds,
    .advance = advance_folds,
};
