#include "export/c/file.h"

#include "core/memory.h"
#include "export/c/scorer.h"
#include "export/c/syntax.h"
#include "show/tidy/predictions.h"

static const struct {
    const char *group;
    sf_c_scorer *write;
} scorers[] = {{"linear", sf_c_write_linear}, {"trees", sf_c_write_trees}};

static const char usage[] = SF_C_OPENING
    " It is C99, and needs only libm:\n"
    " *\n"
    " *     cc -O2 -shared -fPIC model.c -o model.so -lm\n"
    " *\n"
    " *     size_t shardfit_predict(size_t rows, const double *numbers, const char *const *texts,\n"
    " *                             double *outputs);\n"
    " *\n"
    " * Each array holds one row after another, with the columns that are listed below. A missing\n"
    " * number is NaN, and a missing text is NULL or \"\". Texts are UTF-8, and conditions 1 or "
    "0.\n"
    " * It returns how many rows have a NaN among their outputs. Threads may call it at once.\n"
    " * This file is from shardfit " SF_VERSION ". */\n\n";

bool sf_c_has_model(const sf_record *results)
{
    for (size_t i = 0; i < SF_COUNT(scorers); i++)
        if (sf_record_find(results, scorers[i].group)) return true;
    return false;
}

/* Returns the variable of the offset. */
static size_t add_features(sf_c_row *row, const sf_schema *schema, const sf_levels *levels,
                           sf_error *error)
{
    for (size_t f = 0; f < schema->feature_count; f++) {
        if (schema->columns[f].has_levels)
            sf_c_row_add_levels(row, f, &levels->dictionaries[f], error);
        else
            sf_c_row_add_number(row, f, error);
    }
    if (schema->offset == SF_NOT_FOUND) return SF_NOT_FOUND;
    return sf_c_row_add_number(row, schema->offset, error);
}

/* Appends each model, and the function `score` that calls them all. */
static void write_models(const sf_record *results, sf_c_model model, sf_strings *outputs,
                         sf_buffer *source, sf_error *error)
{
    sf_buffer calls = {0};
    for (size_t i = 0; !error->status && i < SF_COUNT(scorers); i++) {
        model.results = sf_record_find(results, scorers[i].group);
        if (!model.results) continue;
        sf_c_put(&calls, "    score_%s(x, outputs + %zu);\n", scorers[i].group, outputs->count);
        const size_t count = scorers[i].write(&model, source, error);
        for (size_t k = 0; !error->status && k < count; k++)
            sf_strings_take(outputs, sf_prediction_name(model.results, k, count));
    }
    sf_c_put(source,
             "\nenum { OUTPUT_COUNT = %zu };\n\n"
             "static void score(const double *x, double *outputs)\n{\n",
             outputs->count);
    sf_c_put_part(source, &calls);
    sf_c_put(source, "}\n");
}

sf_status sf_c_write(const sf_record *results, const sf_schema *schema, const sf_levels *levels,
                     const sf_formulas *formulas, sf_buffer *source, sf_error *error)
{
    sf_c_row *row = sf_c_row_create(schema, formulas);
    const size_t offset = add_features(row, schema, levels, error);
    sf_strings outputs = {0};
    sf_buffer models = {0};
    write_models(results, (sf_c_model){NULL, schema, levels, offset, row}, &outputs, &models,
                 error);

    sf_buffer_put_words(source, usage);
    sf_c_row_write_names(row, source);
    sf_c_put(source, "const char *const shardfit_output_names[] = {\n");
    for (size_t k = 0; k < outputs.count; k++) sf_c_put_name(source, outputs.items[k], NULL);
    sf_c_put(source, "    0};\n");
    sf_buffer_put_words(source, sf_c_runtime_prelude);
    sf_c_row_write(row, source);
    sf_c_put_part(source, &models);
    sf_buffer_put_words(source, sf_c_runtime_interface);
    sf_strings_clear(&outputs);
    sf_c_row_destroy(row);
    return error->status;
}
