#include "linear/datasets.h"

#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"

sf_linear_datasets sf_linear_datasets_create(const sf_linear_terms *terms, size_t outputs,
                                             sf_record *results)
{
    return (sf_linear_datasets){terms, outputs, results,
                                sf_alloc(terms->design.count, sizeof(size_t)), 0};
}

void sf_linear_datasets_free(sf_linear_datasets *out)
{
    free(out->shown);
}

void sf_linear_list_columns(sf_linear_datasets *out, bool with_references, const char *path)
{
    const sf_linear_terms *terms = out->terms;
    out->shown_count = 0;
    for (size_t c = 0; c < terms->design.count; c++)
        if (terms->roles[c] == SF_FITTED || (terms->roles[c] == SF_REFERENCE && with_references))
            out->shown[out->shown_count++] = c;
    char **names = sf_record_array(out->results, path, SF_TEXTS, 1, &out->shown_count)->texts;
    for (size_t i = 0; i < out->shown_count; i++)
        names[i] = sf_design_name(&terms->design, out->shown[i]);
}

sf_record *sf_linear_add_array(const sf_linear_datasets *out, const char *path, sf_record_kind kind,
                               size_t rank, size_t first, size_t second)
{
    const size_t shape[] = {out->outputs, first, second}, skipped = out->outputs == 1;
    return sf_record_array(out->results, path, kind, rank + 1 - skipped, shape + skipped);
}

double *sf_linear_add_scalars(const sf_linear_datasets *out, const char *path)
{
    return sf_linear_add_array(out, path, SF_DOUBLES, 0, 0, 0)->doubles;
}

double *sf_linear_add_vectors(const sf_linear_datasets *out, const char *path)
{
    return sf_linear_add_array(out, path, SF_DOUBLES, 1, out->shown_count, 0)->doubles;
}

void sf_linear_write_terms(const sf_linear_datasets *out, bool is_penalised)
{
    sf_linear_terms terms = *out->terms;
    terms.roles = sf_copy(terms.roles, terms.design.count, sizeof *terms.roles);
    for (size_t c = 0; is_penalised && c < terms.design.count; c++)
        if (terms.roles[c] == SF_REFERENCE) terms.roles[c] = SF_FITTED;
    sf_linear_terms_save(&terms, out->results);
    const sf_strings *columns = &terms.design.levels->columns;
    sf_record_put_texts(
        out->results, "targets",
        &(sf_strings){columns->items + terms.design.feature_count, terms.design.target_count});
    free(terms.roles);
}

void sf_linear_write_family(sf_distribution distribution, sf_record *results)
{
    sf_record_put_text(results, "family", sf_family_name(distribution.family));
    sf_record_put_text(results, "link", sf_link_name(distribution.link));
    if (distribution.family == SF_TWEEDIE)
        sf_record_put_double(results, "power", distribution.parameter);
}

void sf_linear_name_dependent(const sf_linear_datasets *out, const bool *dependent)
{
    sf_strings names = {0};
    for (size_t i = 0; i < out->shown_count; i++)
        if (dependent[out->shown[i]])
            sf_strings_take(&names, sf_design_name(&out->terms->design, out->shown[i]));
    if (names.count) {
        char *listed = sf_strings_join(&names, 12);
        sf_log("warning: these columns are constant or depend on each other, so the data do not "
               "determine their coefficients: %s",
               listed);
        sf_record_put_texts(out->results, "dependent", &names);
        free(listed);
    }
    sf_strings_clear(&names);
}

sf_test_arrays sf_linear_add_slope_tests(const sf_linear_datasets *out)
{
    sf_test_arrays arrays;
    arrays.std_errors = sf_linear_add_vectors(out, "std_error");
    arrays.t_values = sf_linear_add_vectors(out, "t_value");
    arrays.p_values = sf_linear_add_vectors(out, "p_value");
    arrays.lows = sf_linear_add_vectors(out, "confidence_low");
    arrays.highs = sf_linear_add_vectors(out, "confidence_high");
    return arrays;
}

sf_test_arrays sf_linear_add_intercept_tests(const sf_linear_datasets *out)
{
    sf_test_arrays arrays;
    arrays.std_errors = sf_linear_add_scalars(out, "intercept_std_error");
    arrays.t_values = sf_linear_add_scalars(out, "intercept_t_value");
    arrays.p_values = sf_linear_add_scalars(out, "intercept_p_value");
    arrays.lows = sf_linear_add_scalars(out, "intercept_confidence_low");
    arrays.highs = sf_linear_add_scalars(out, "intercept_confidence_high");
    return arrays;
}

void sf_test_arrays_add(sf_test_arrays *arrays, sf_coefficient_test test)
{
    *arrays->std_errors++ = test.std_error;
    *arrays->t_values++ = test.t_value;
    *arrays->p_values++ = test.p_value;
    *arrays->lows++ = test.confidence_low;
    *arrays->highs++ = test.confidence_high;
}
