#include "show/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "core/grid.h"
#include "core/memory.h"
#include "show/fits.h"

enum { MOST_FITS = 10, MOST_FEATURES = 100 };

/* The lines under the coefficients. A line that no fit has is left out. */
static const struct {
    const char *title;
    const char *setting; /* or else */
    const char *dataset;
} footers[] = {
    {"offset", "input.offset", NULL},
    {"weight", "input.weight", NULL},
    {"fixed effects", "linear.absorb", NULL},
    {"errors", NULL, "errors"},
    {"clusters", "linear.cluster", NULL},
    {"lambda", NULL, "lambda"},
    {"rows", NULL, "rows_used"},
    {"R²", NULL, "r2"},
    {"within R²", NULL, "within_r2"},
    {"deviance", NULL, "deviance"},
    {"log-likelihood", NULL, "log_likelihood"},
    {"AIC", NULL, "aic"},
};

enum { LABEL, TARGET, FAMILY, FIRST_FOOTER };

struct sf_compared_fit {
    sf_strings texts;
    sf_coefficient coefficients[MOST_FEATURES]; /* by the number of the feature; without names */
    bool has[MOST_FEATURES];
};

static char *footer_of(const sf_record *results, const sf_linear_fit *fit, size_t index)
{
    const char *path = footers[index].dataset;
    if (!path) return sf_text_copy(sf_results_setting(results, footers[index].setting));
    const sf_record *array = sf_record_find(fit->whole.group, path);
    if (array && array->kind == SF_TEXTS && array->count == 1) return sf_text_copy(*array->texts);
    const double value = sf_view_number(array && array->rank ? fit->target : fit->whole, path);
    if (isnan(value)) return sf_text_copy("");
    return sf_format(fabs(value) >= 1e6 && fabs(value) < 1e15 ? "%.0f" : "%.6g", value);
}

static void add_fit(sf_comparison *self, const char *label, const sf_record *results,
                    const sf_linear_fit *fit)
{
    if (!self->fits) self->fits = sf_alloc(MOST_FITS, sizeof *self->fits);
    struct sf_compared_fit *own = &self->fits[self->count];
    sf_strings_add(&own->texts, label);
    sf_strings_add(&own->texts, fit->name);
    sf_strings_take(&own->texts, sf_format("%s (%s)", fit->family, fit->link));
    for (size_t i = 0; i < SF_COUNT(footers); i++)
        sf_strings_take(&own->texts, footer_of(results, fit, i));
    size_t count;
    sf_coefficient *all = sf_linear_coefficients(fit, &count);
    for (size_t i = 0; i < count; i++) {
        const size_t feature = sf_dictionary_add(&self->features, sf_word_of_text(all[i].name));
        if (feature >= MOST_FEATURES) continue;
        own->coefficients[feature] = all[i];
        own->has[feature] = true;
    }
    free(all);
}

void sf_comparison_add(sf_comparison *comparison, const char *label, const sf_record *results,
                       sf_error *error)
{
    const size_t count = sf_linear_fit_count(results, error);
    for (size_t i = 0; i < count; i++, comparison->count++) {
        const sf_linear_fit fit = sf_linear_fit_at(results, i, error);
        if (comparison->count < MOST_FITS) add_fit(comparison, label, results, &fit);
    }
}

static void add_texts(sf_text_grid *grid, const sf_comparison *self, const char *title,
                      size_t index)
{
    bool is_used = false;
    for (size_t i = 0; i + 1 < grid->columns; i++)
        is_used |= *self->fits[i].texts.items[index] != 0;
    if (!is_used) return;
    sf_text_grid_add(grid, "%s", title);
    for (size_t i = 0; i + 1 < grid->columns; i++)
        sf_text_grid_add(grid, "%s", self->fits[i].texts.items[index]);
}

static void add_feature(sf_text_grid *grid, const sf_comparison *self, size_t feature)
{
    bool has_errors = false;
    sf_text_grid_add(grid, "%s", sf_dictionary_word(&self->features, feature).bytes);
    for (const struct sf_compared_fit *fit = self->fits; fit < self->fits + grid->columns - 1;
         fit++) {
        const sf_coefficient own = fit->coefficients[feature];
        sf_text_grid_add(grid, fit->has[feature] ? "%.6g" : "", own.estimate);
        has_errors |= fit->has[feature] && !isnan(own.std_error);
    }
    if (!has_errors) return;
    sf_text_grid_add(grid, "%s", "");
    for (const struct sf_compared_fit *fit = self->fits; fit < self->fits + grid->columns - 1;
         fit++) {
        const double error = fit->coefficients[feature].std_error;
        sf_text_grid_add(grid, fit->has[feature] && !isnan(error) ? "(%.4g)" : "", error);
    }
}

void sf_comparison_print(const sf_comparison *comparison)
{
    if (comparison->count < 2) return;
    const size_t fits = sf_min(comparison->count, MOST_FITS), features = comparison->features.count;
    sf_text_grid grid = sf_text_grid_create(1 + fits, 1 + fits);
    add_texts(&grid, comparison, "linear model", LABEL);
    add_texts(&grid, comparison, "target", TARGET);
    add_texts(&grid, comparison, "family", FAMILY);
    for (size_t f = 0; f < sf_min(features, MOST_FEATURES); f++) add_feature(&grid, comparison, f);
    for (size_t i = 0; i < SF_COUNT(footers); i++)
        add_texts(&grid, comparison, footers[i].title, FIRST_FOOTER + i);
    sf_print_line("%s", "");
    sf_text_grid_print(&grid);
    sf_print_line("Standard errors are in parentheses");
    if (fits < comparison->count || features > MOST_FEATURES)
        sf_print_line("These are %zu of %zu models, and %zu of %zu coefficients", fits,
                      comparison->count, sf_min(features, MOST_FEATURES), features);
}

void sf_comparison_clear(sf_comparison *comparison)
{
    for (size_t i = 0; i < sf_min(comparison->count, MOST_FITS); i++)
        sf_strings_clear(&comparison->fits[i].texts);
    free(comparison->fits);
    sf_dictionary_clear(&comparison->features);
    *comparison = (sf_comparison){0};
}
