#include "linear/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "model/term_syntax.h"

static const char *incomplete_name(size_t index)
{
    return (const char *[]){[SF_INCOMPLETE_DROP] = "drop",
                            [SF_INCOMPLETE_MEAN] = "mean",
                            [SF_INCOMPLETE_ERROR] = "error",
                            NULL}[index];
}

static sf_status parse_grid(const char *text, const sf_domain *domain, void *value, sf_error *error)
{
    sf_grid_shape *grid = value;
    char *end;
    *grid = (sf_grid_shape){strtol(text, &end, 10), 0};
    end += strspn(end, " ");
    const size_t times = tolower((unsigned char)*end) == 'x' ? 1
                         : strstr(end, "×") == end           ? strlen("×")
                                                             : 0;
    if (!*text || (times && sf_parse_integer(end + times, &grid->columns) &&
                   sf_domain_admits(domain, (double)grid->rows) &&
                   sf_domain_admits(domain, (double)grid->columns)))
        return SF_OK;
    return sf_fail(error, SF_INVALID, "it takes rows and columns of ranks, such as 2x2");
}

static const sf_value_type grid_setting = {parse_grid, NULL, NULL};

#define AT(member) offsetof(sf_linear_settings, member)

/* clang-format off */
static const sf_setting linear_rows[] = {
    {"ridge",       "0",     &sf_numbers_setting, AT(ridges),      SF_ACTS_ON_SUMS,
     {.highest = 1e30}},
    {"intercept",   "true",  &sf_boolean_setting, AT(intercept),   SF_FIXED,        SF_ANY},
    {"standardize", "false", &sf_boolean_setting, AT(standardize), SF_ACTS_ON_SUMS, SF_ANY},
    {"incomplete",  "drop",  &sf_choice_setting,  AT(incomplete),  SF_FIXED,
     {.choice = incomplete_name}},
    {"terms",       "",      &sf_terms_setting,   AT(terms),       SF_FIXED,        SF_ANY},
    {"grid",        "",      &grid_setting,       AT(grid),        SF_FREE,
     {.lowest = 1, .highest = 1024}},
};
/* clang-format on */

static sf_status check_mergeable(const void *values, sf_error *error)
{
    const sf_linear_settings *settings = values;
    const char *curve = sf_term_find_basis(&settings->terms);
    if (curve)
        return sf_fail(error, SF_INVALID,
                       "[linear] terms: the columns of %s depend on all the rows, and update and "
                       "merge do not read the old ones; use 'shardfit run'",
                       curve);
    if (settings->incomplete != SF_INCOMPLETE_MEAN) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[linear] incomplete = mean needs the old rows, which update and merge do not "
                   "read; choose drop or error, or use 'shardfit run'");
}

static sf_strings term_columns(const void *values)
{
    return sf_term_columns(&((const sf_linear_settings *)values)->terms);
}

const sf_setting_table sf_linear_section = {
    .rows = linear_rows,
    .count = SF_COUNT(linear_rows),
    .size = sizeof(sf_linear_settings),
    .term_columns = term_columns,
    .check_mergeable = check_mergeable,
};
