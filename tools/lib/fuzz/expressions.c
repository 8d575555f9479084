/* The input is an expression. What is accepted must be its spelling's twin: the same spelling
 * again, and the same bits with other kernels and other tiles. */
#include "core/memory.h"
#include "rows/expression/evaluator.h"
#include "rows/expression/loose_comparison.h"
#include "target.h"

enum { ROWS = 2 * SF_LANES, TYPED = 1, SPELLED = 2, FORMULAS = 3 };

static const sf_stored_column columns[] = {
    {"x", {.kind = SF_NUMBER}},
    {"f", {SF_NUMBER, .epsilon = FLT_EPSILON}},
    {"id", {SF_NUMBER, .is_integer = true}},
    {"ns", {SF_NUMBER, true, .time = {SF_STANDARD_CALENDAR, 1, 1000000000, 0, 0}}},
    {"time", {SF_NUMBER, .time = {SF_360_DAY, SF_DAY_SECONDS, 1, -43200, 1800}}},
    {"flag", {.kind = SF_BOOLEAN}},
    {"town", {.kind = SF_TEXT}},
    {"home town", {.kind = SF_TEXT}}};

static const double reals[ROWS] = {0,     -0.0,   1,      -1,  0.1,      2,         -2.5, 1e9,
                                   1e300, -1e300, 5e-324, 710, INFINITY, -INFINITY, NAN,  1e22};
static const double wholes[ROWS] = {0x1p53, 0x1p60, -0x1p63, 0x1p64, 1, -7, NAN, 86400};
static const double remainders[ROWS] = {1, -3, 5, -1};
static const double codes[ROWS] = {0, 1, NAN, 1};

/* Runs one formula in tiles of `step` rows. */
static void run(const sf_formulas *formulas, size_t formula, const char *set, size_t step,
                double *values, sf_flag_counts *counts)
{
    sf_kernels kernels;
    sf_kernels_select(set, &kernels, &(sf_error){0});
    bool wanted[FORMULAS] = {0};
    wanted[formula] = true;
    sf_evaluator *evaluator = sf_evaluator_create(formulas, wanted, step, &kernels);
    for (size_t first = 0; first < ROWS; first += step) {
        const sf_vector real = {.values = reals + first}, code = {.values = codes + first};
        const sf_vector whole = {wholes + first, .remainders = first ? NULL : remainders};
        const sf_vector cells[] = {real, real, whole, whole, real, code, code, code};
        double *outputs[FORMULAS] = {0};
        outputs[formula] = values + first;
        sf_evaluator_run(evaluator, cells, first, step, outputs);
        const sf_vector result = sf_evaluator_result(evaluator, formula);
        sf_flag_counts_add(counts, &result, NULL, step);
    }
    sf_evaluator_destroy(evaluator);
}

static void check_twin(sf_formulas *formulas)
{
    sf_error error = {0};
    const char *spelling = sf_formulas_at(formulas, TYPED)->spelling;
    if (sf_formulas_define(formulas, "spelled", spelling, &error) ||
        strcmp(spelling, sf_formulas_at(formulas, SPELLED)->spelling) != 0)
        report("the spelling does not read back", &error);
    struct {
        double values[ROWS];
        sf_flag_counts counts;
    } typed = {0}, spelled = {0};
    run(formulas, TYPED, "portable", ROWS, typed.values, &typed.counts);
    run(formulas, SPELLED, NULL, SF_LANES, spelled.values, &spelled.counts);
    if (memcmp((const char *)&typed, (const char *)&spelled, sizeof typed) != 0)
        report("the bits differ", &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sf_error error = {0};
    char *text = sf_format("%.*s", (int)size, (const char *)data);
    sf_formulas *formulas = sf_formulas_create(columns, SF_COUNT(columns));
    sf_formulas_define(formulas, "late", "x > 15", &error);
    char *expression = sf_loose_comparison_read(formulas, text, false);
    if (!expression) expression = sf_text_copy(text);
    if (!sf_formulas_define(formulas, "typed", expression, &error)) check_twin(formulas);
    if (error.caret > strlen(error.excerpt)) report("the caret is outside the excerpt", &error);
    judge(&error);
    sf_formulas_destroy(formulas);
    free(expression);
    free(text);
    return 0;
}
