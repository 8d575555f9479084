#include "support/formulas.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

enum { ROWS = 4, DAYS_FROM_1850 = 43829 };

static const char *const towns[] = {"Zürich", "Bern", "La Paz"};

static const struct {
    sf_stored_column column;
    double values[SF_LANES], remainders[SF_LANES];
} table[] = {
    {{"x", {.kind = SF_NUMBER}}, .values = {-1, 0, 2.5, NAN}},
    {{"month", {SF_NUMBER, .is_integer = true}}, .values = {1, 4, 11, 12}},
    {{"dose", {SF_NUMBER, .epsilon = FLT_EPSILON}}, .values = {0.1F, 0.2F, 0.7F, 0.1}},
    {{"flag", {.kind = SF_BOOLEAN}}, .values = {1, 0, NAN, 1}},
    {{"town", {.kind = SF_TEXT}}, .values = {1, 2, NAN, 0}},
    {{"home town", {.kind = SF_TEXT}}, .values = {1, 1, 2, NAN}},
    {{"id", {SF_NUMBER, .is_integer = true}}, {0x1p53, 0x1p53, 0x1p64, -0x1p60}, {0, 1, -1, -3}},
    {{"day", {.kind = SF_NUMBER}}, .values = {-1, 1709164800, 1735689599.5, INFINITY}},
    {{"ns", {SF_NUMBER, true, .time = {SF_STANDARD_CALENDAR, 1, 1000000000, 0, 0}}},
     {1704067200e9, 1704067200e9, 1704067200e9, NAN},
     {-1, 0, 7}},
    {{"model", {SF_NUMBER, .time = {SF_360_DAY, SF_DAY_SECONDS, 1, -120L * 360, 0}}},
     .values = {0, 59.5, 54000 + 1.0 / 24, -1}},
    {{"real", {SF_NUMBER, .time = {SF_STANDARD_CALENDAR, 3600, 1, -DAYS_FROM_1850, 21600}}},
     .values = {0, 18, -2342359, -2342358}},
    {{"months", {SF_NUMBER, .time = {SF_UNKNOWN_CALENDAR, 1, 1, 0, 0}}}, .values = {0}},
};

sf_formulas *sample_formulas(void)
{
    sf_stored_column columns[SF_COUNT(table)];
    for (size_t c = 0; c < SF_COUNT(table); c++) columns[c] = table[c].column;
    return sf_formulas_create(columns, SF_COUNT(table));
}

static void print_cell(FILE *out, const sf_vector *result, size_t r, const sf_dictionary *texts)
{
    const double value = result->values[r];
    if (isnan(value)) {
        fputs("NA", out);
    } else if (texts) {
        fputs(sf_dictionary_word(texts, (size_t)value).bytes, out);
    } else if (fabs(value) >= 0x1p53 && fabs(value) <= 0x1p64) {
        const __int128_t whole =
            (__int128_t)value + (int64_t)(result->remainders ? result->remainders[r] : 0);
        fprintf(out, "%s%" PRIu64, whole < 0 ? "-" : "", (uint64_t)(whole < 0 ? -whole : whole));
    } else {
        char *number = sf_format_double(value);
        fputs(number, out);
        free(number);
    }
    if (result->flags && result->flags[r] & SF_UNDEFINED) fputc('?', out);
    if (result->flags && result->flags[r] & SF_ROUNDED) fputc('~', out);
}

static void print_results(FILE *out, const sf_formulas *formulas)
{
    sf_kernels kernels;
    sf_kernels_select(NULL, &kernels, &(sf_error){0});
    sf_evaluator *evaluator = sf_evaluator_create(formulas, NULL, ROWS, &kernels);
    sf_dictionary *texts = sf_evaluator_texts(evaluator);
    double cells[SF_COUNT(table)][SF_LANES], values[SF_LANES];
    sf_vector columns[SF_COUNT(table)];
    for (size_t c = 0; c < SF_COUNT(table); c++) {
        const sf_type *type = &table[c].column.type;
        memcpy(cells[c], table[c].values, sizeof cells[c]);
        for (double *cell = cells[c]; type->kind == SF_TEXT && cell < cells[c] + ROWS; cell++)
            if (!isnan(*cell))
                *cell = (double)sf_dictionary_add(texts, sf_word_of_text(towns[(int)*cell]));
        columns[c] = (sf_vector){cells[c], type->is_integer ? table[c].remainders : NULL, NULL};
    }
    sf_evaluator_run(evaluator, columns, 0, ROWS, (double *[]){values});
    const sf_vector result = sf_evaluator_result(evaluator, 0);
    for (size_t r = 0; r < ROWS; r++) {
        if (r) fputc(' ', out);
        print_cell(out, &result, r,
                   sf_formulas_at(formulas, 0)->type.kind == SF_TEXT ? texts : NULL);
    }
    sf_evaluator_destroy(evaluator);
}

const char *outcome_of(const char *expression)
{
    static char outcome[4096];
    FILE *out = sf_allocated(fmemopen(outcome, sizeof outcome, "w"));
    sf_error error = {0};
    sf_formulas *formulas = sample_formulas();
    if (sf_formulas_define(formulas, "result", expression, &error)) {
        fprintf(out, "%s @%s", error.message, error.excerpt + error.caret);
    } else {
        print_results(out, formulas);
    }
    sf_formulas_destroy(formulas);
    fclose(out);
    return outcome;
}
