#include "linear/grouped/outputs.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/datasets.h"

/* The axes of a group's row, in this order. One target has no axis. */
enum { TARGETS = 1, RIDGES = 2, SHOWN = 4, DESIGN = 8 };

/* What a job may have. */
enum {
    TESTS = 1,
    INTERCEPT = 2,
    PATH = 4,
    VALIDATION = 8,
    LEVELS = 16,
    FILLS = 32,
    SQUARES = 64, /* least squares */
    ITERATED = 128,
    CLASSES = 256
};

/* In the order of sf_output. */
/* clang-format off */
static const struct {
    const char *path;
    sf_record_kind kind;
    unsigned axes, needs;
} datasets[] = {
    {"reason",                       SF_INTEGERS, 0,                 0},
    {"reason_column",                SF_INTEGERS, 0,                 0},
    {"rows_used",                    SF_INTEGERS, 0,                 0},
    {"rows_dropped",                 SF_INTEGERS, 0,                 0},
    {"design/group_role",            SF_INTEGERS, DESIGN,            LEVELS},
    {"design/group_fill",            SF_DOUBLES,  DESIGN,            FILLS},
    {"coefficients",                 SF_DOUBLES,  TARGETS | SHOWN,   0},
    {"intercept",                    SF_DOUBLES,  TARGETS,           0},
    {"ridge",                        SF_DOUBLES,  TARGETS,           0},
    {"rank",                         SF_INTEGERS, TARGETS,           0},
    {"condition",                    SF_DOUBLES,  TARGETS,           0},
    {"digits",                       SF_DOUBLES,  TARGETS,           SQUARES},
    {"r2",                           SF_DOUBLES,  TARGETS,           SQUARES},
    {"rmse",                         SF_DOUBLES,  TARGETS,           0},
    {"deviance",                     SF_DOUBLES,  TARGETS,           0},
    {"null_deviance",                SF_DOUBLES,  TARGETS,           0},
    {"dispersion",                   SF_DOUBLES,  TARGETS,           0},
    {"log_likelihood",               SF_DOUBLES,  TARGETS,           0},
    {"aic",                          SF_DOUBLES,  TARGETS,           TESTS},
    {"iterations",                   SF_INTEGERS, 0,                 ITERATED},
    {"std_error",                    SF_DOUBLES,  TARGETS | SHOWN,   TESTS},
    {"t_value",                      SF_DOUBLES,  TARGETS | SHOWN,   TESTS},
    {"p_value",                      SF_DOUBLES,  TARGETS | SHOWN,   TESTS},
    {"confidence_low",               SF_DOUBLES,  TARGETS | SHOWN,   TESTS},
    {"confidence_high",              SF_DOUBLES,  TARGETS | SHOWN,   TESTS},
    {"intercept_std_error",          SF_DOUBLES,  TARGETS,           TESTS | INTERCEPT},
    {"intercept_t_value",            SF_DOUBLES,  TARGETS,           TESTS | INTERCEPT},
    {"intercept_p_value",            SF_DOUBLES,  TARGETS,           TESTS | INTERCEPT},
    {"intercept_confidence_low",     SF_DOUBLES,  TARGETS,           TESTS | INTERCEPT},
    {"intercept_confidence_high",    SF_DOUBLES,  TARGETS,           TESTS | INTERCEPT},
    {"adjusted_r2",                  SF_DOUBLES,  TARGETS,           TESTS | SQUARES},
    {"f_value",                      SF_DOUBLES,  TARGETS,           TESTS | SQUARES},
    {"f_p_value",                    SF_DOUBLES,  TARGETS,           TESTS | SQUARES},
    {"path/coefficients",            SF_DOUBLES,  TARGETS | RIDGES | SHOWN, PATH},
    {"path/intercept",               SF_DOUBLES,  TARGETS | RIDGES,  PATH},
    {"path/rmse",                    SF_DOUBLES,  TARGETS | RIDGES,  PATH},
    {"path/score",                   SF_DOUBLES,  TARGETS | RIDGES,  PATH},
    {"path/degrees_of_freedom",      SF_DOUBLES,  RIDGES,            PATH},
    {"validation/rows_used",         SF_INTEGERS, 0,                 VALIDATION},
    {"validation/rows_dropped",      SF_INTEGERS, 0,                 VALIDATION},
    {"validation/rmse",              SF_DOUBLES,  TARGETS,           VALIDATION},
    {"validation/constant_rmse",     SF_DOUBLES,  TARGETS,           VALIDATION},
    {"validation/deviance",          SF_DOUBLES,  0,                 VALIDATION | ITERATED},
    {"validation/constant_deviance", SF_DOUBLES,  0,                 VALIDATION | ITERATED},
    {"validation/logloss",           SF_DOUBLES,  0,                 VALIDATION | CLASSES},
    {"validation/constant_logloss",  SF_DOUBLES,  0,                 VALIDATION | CLASSES},
    {"validation/error",             SF_DOUBLES,  0,                 VALIDATION | CLASSES},
};
/* clang-format on */
_Static_assert(SF_COUNT(datasets) == SF_OUTPUT_COUNT, "each output has its dataset");

bool sf_has_ridge(const sf_linear_settings *settings, bool above_zero)
{
    for (size_t i = 0; i < settings->ridges.count; i++)
        if ((settings->ridges.items[i] > 0) == above_zero) return true;
    return false;
}

static unsigned traits_of(const sf_frame *frame)
{
    const sf_linear_settings *settings = frame->settings;
    const sf_design *design = &frame->terms.design;
    unsigned traits = (sf_has_ridge(settings, false) ? TESTS : 0) |
                      (settings->intercept ? INTERCEPT : 0) |
                      (settings->ridges.count > 1 ? PATH : 0) |
                      (frame->context->has_validation ? VALIDATION : 0) |
                      (settings->incomplete == SF_INCOMPLETE_MEAN ? FILLS : 0);
    const sf_distribution distribution = sf_linear_distribution(settings, frame->context);
    traits |= sf_is_least_squares(distribution) ? SQUARES : ITERATED;
    traits |= distribution.family == SF_BINOMIAL ? CLASSES : 0;
    for (size_t b = 0; b < design->block_count; b++)
        traits |= design->blocks[b].has_levels || design->basis_count > 0 ? LEVELS : 0;
    return traits;
}

/* Whether training rows have each of the levels in a column's cell. */
static bool may_be_seen(const sf_design *design, size_t column)
{
    const sf_design_block *block = sf_design_block_of(design, column);
    const sf_levels *levels = design->levels;
    for (size_t i = 0; i < block->term->factor_count; i++) {
        const sf_design_factor *factor = &block->term->factors[i];
        if (!factor->has_levels) continue;
        const size_t level = sf_design_index(block->term, i, column - block->first, 0);
        if (levels->counts[(size_t)levels->starts[factor->feature] + level] == 0) return false;
    }
    return true;
}

/* A column that is a reference here is one in every group that has it. Those without levels are all
 * shown, since their bases are not known yet. */
static void choose_columns(sf_outputs *self)
{
    sf_linear_terms terms = self->frame->terms;
    const sf_design *design = &terms.design;
    int64_t *counts = sf_alloc(design->count, sizeof *counts);
    for (size_t c = 0; c < design->count; c++) counts[c] = may_be_seen(design, c);
    terms.roles = self->roles = sf_alloc(design->count, sizeof *self->roles);
    sf_linear_terms_assign_roles(&terms, counts, self->frame->settings->intercept);
    free(counts);

    const bool with_references = sf_has_ridge(self->frame->settings, true);
    self->shown = sf_alloc(design->count, sizeof *self->shown);
    for (size_t c = 0; c < design->count; c++) {
        if (!sf_design_block_of(design, c)->has_levels ||
            (with_references && self->roles[c] == SF_REFERENCE))
            self->roles[c] = SF_FITTED;
        if (self->roles[c] == SF_FITTED) self->shown[self->shown_count++] = c;
    }
}

static sf_row_form form_of(const sf_outputs *self, sf_output output)
{
    const sf_design *design = &self->frame->terms.design;
    const unsigned axes = datasets[output].axes;
    sf_row_form form = {datasets[output].path, datasets[output].kind, 0, {0}};
    if (axes & TARGETS && design->target_count > 1) form.shape[form.rank++] = design->target_count;
    if (axes & RIDGES) form.shape[form.rank++] = self->frame->settings->ridges.count;
    if (axes & SHOWN) form.shape[form.rank++] = self->shown_count;
    if (axes & DESIGN) form.shape[form.rank++] = design->count;
    return form;
}

sf_outputs sf_outputs_create(const sf_frame *frame)
{
    sf_outputs self = {.frame = frame};
    choose_columns(&self);
    const unsigned traits = traits_of(frame);
    for (sf_output output = 0; output < SF_OUTPUT_COUNT; output++) {
        const sf_row_form form = form_of(&self, output);
        const bool is_wanted = !(datasets[output].needs & ~traits) && sf_row_form_words(&form) > 0;
        self.places[output] = is_wanted ? self.count : SF_NOT_FOUND;
        if (!is_wanted) continue;
        self.words[self.count] = sf_row_form_words(&form);
        self.forms[self.count++] = form;
    }
    return self;
}

void sf_outputs_free(sf_outputs *outputs)
{
    free(outputs->roles);
    free(outputs->shown);
}

void sf_outputs_write(const sf_outputs *self, sf_record *results)
{
    sf_linear_terms terms = self->frame->terms;
    terms.roles = self->roles;
    const sf_design *design = &terms.design;
    sf_linear_datasets once = sf_linear_datasets_create(&terms, design->target_count, results);
    sf_linear_write_terms(&once, false);
    sf_linear_list_columns(&once, false, "features");
    const sf_numbers *ridges = &self->frame->settings->ridges;
    if (ridges->count > 1) {
        sf_linear_list_columns(&once, false, "path/features");
        sf_record_put_doubles(results, "path/ridge", ridges->items, ridges->count);
        sf_record_put_text(results, "path/criterion",
                           self->frame->context->has_validation ? "validation" : "gcv");
    }
    sf_linear_datasets_free(&once);

    const sf_distribution distribution =
        sf_linear_distribution(self->frame->settings, self->frame->context);
    sf_linear_write_family(distribution, results);
    if (sf_linear_has_sandwich(self->frame->settings))
        sf_record_put_text(results, "errors", "robust");
    if (sf_is_least_squares(distribution)) sf_record_put_integer(results, "iterations", 1);
    const sf_levels *levels = design->levels;
    if (sf_levels_apply_to(levels, design->feature_count))
        sf_record_put_texts(
            results, "classes",
            &(sf_strings){levels->names.items + levels->starts[design->feature_count], 2});
}

void sf_output_start(sf_output_rows out, const sf_group_solver *solver, const double *fills)
{
    const sf_outputs *self = out.outputs;
    for (size_t i = 0; i < self->count; i++)
        if (self->forms[i].kind == SF_DOUBLES) sf_fill_with_nan(out.rows[i], self->words[i]);
    sf_output_count(out, SF_OUT_ROWS_USED, 0, solver->moments->used);
    sf_output_count(out, SF_OUT_ROWS_DROPPED, 0, solver->moments->dropped);
    for (size_t c = 0; c < solver->columns; c++) {
        sf_output_count(out, SF_OUT_ROLES, c, solver->terms.roles[c]);
        if (fills) sf_output_put(out, SF_OUT_FILLS, c, fills[c]);
    }
}

void sf_output_reason(sf_output_rows out, sf_reason reason, size_t culprit)
{
    int64_t column = -1;
    for (size_t i = 0; reason && i < out.outputs->shown_count; i++)
        if (out.outputs->shown[i] == culprit) column = (int64_t)i;
    sf_output_count(out, SF_OUT_REASON, 0, reason);
    sf_output_count(out, SF_OUT_REASON_COLUMN, 0, column);
}

void sf_output_coefficients(sf_output_rows out, sf_output output, size_t index,
                            const double *coefficients)
{
    const size_t count = out.outputs->shown_count;
    for (size_t i = 0; i < count; i++)
        sf_output_put(out, output, index * count + i, coefficients[out.outputs->shown[i]]);
}

void sf_output_model(sf_output_rows out, size_t target, const sf_group_solver *solver, double ridge)
{
    sf_output_coefficients(out, SF_OUT_COEFFICIENTS, target,
                           solver->coefficients + target * solver->columns);
    sf_output_put(out, SF_OUT_INTERCEPT, target, solver->intercepts[target]);
    sf_output_put(out, SF_OUT_RIDGE, target, ridge);
    sf_output_count(out, SF_OUT_RANK, target, (int64_t)solver->rank);
    sf_output_put(out, SF_OUT_CONDITION, target, solver->condition);
}

static void put_test(sf_output_rows out, sf_output first, size_t index, sf_coefficient_test test)
{
    const double values[] = {test.std_error, test.t_value, test.p_value, test.confidence_low,
                             test.confidence_high};
    for (unsigned i = 0; i < SF_COUNT(values); i++) sf_output_put(out, first + i, index, values[i]);
}

void sf_output_tests(sf_output_rows out, size_t target, const sf_group_solver *solver,
                     const double *diagonal, double scale, sf_student student)
{
    const size_t count = out.outputs->shown_count;
    const double deviation = sqrt(scale),
                 *coefficients = solver->coefficients + target * solver->columns;
    for (size_t i = 0; i < count; i++) {
        const size_t c = out.outputs->shown[i];
        if (solver->inverse[c] == 0) continue;
        put_test(out, SF_OUT_TESTS, target * count + i,
                 sf_test_coefficient(coefficients[c], deviation * sqrt(diagonal[c]), student));
    }
    if (!solver->intercept) return;
    const double error = deviation * sqrt(diagonal[solver->columns]);
    put_test(out, SF_OUT_INTERCEPT_TESTS, target,
             sf_test_coefficient(solver->intercepts[target], error, student));
}
