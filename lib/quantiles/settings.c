#include "quantiles/settings.h"

#include <stdlib.h>

#include "core/memory.h"

#define AT(member) offsetof(sf_quantile_settings, member)

/* clang-format off */
static const sf_setting setting_rows[] = {
    {"probabilities", "0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99",
     &sf_numbers_setting, AT(probabilities), SF_FIXED, {.highest = 1}},
    {"method",        "linear", &sf_choice_setting,  AT(method),        SF_FIXED,
     {.choice = sf_method_name}},
    {"weighted",      "false", &sf_boolean_setting, AT(weighted),      SF_FIXED, SF_ANY},
};
/* clang-format on */

static sf_status complete(void *values, sf_job_facts job, sf_error *error)
{
    const sf_quantile_settings *settings = values;
    if (sf_check_weighted("quantiles", settings->weighted, job, error)) return error->status;
    if (!settings->weighted) return SF_OK;
    if (sf_check_unsigned("weighted quantiles", job, error)) return error->status;
    if (settings->method == SF_METHOD_INVERTED_CDF) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[quantiles] method '%s' takes no weights; set method = inverted_cdf, or "
                   "weighted = false",
                   sf_method_name((size_t)settings->method));
}

const sf_setting_table sf_quantiles_section = {
    .rows = setting_rows,
    .count = SF_COUNT(setting_rows),
    .size = sizeof(sf_quantile_settings),
    .complete = complete,
};

sf_status sf_quantiles_check(const sf_context *context, const void *settings, sf_error *error)
{
    const size_t probabilities = ((const sf_quantile_settings *)settings)->probabilities.count;
    size_t columns;
    free(sf_numeric_columns(&context->table->schema, &columns));
    if (columns * probabilities <= SF_MAX_QUANTILES) return SF_OK;
    return sf_fail(
        error, SF_INVALID,
        "[quantiles] probabilities: %zu of them on %zu columns are over the %d quantiles that a "
        "job takes; list fewer, or share out [input] features among several jobs",
        probabilities, columns, SF_MAX_QUANTILES);
}
