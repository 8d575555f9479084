#include "linear/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "model/linear/term_syntax.h"

/* As glmnet's. */
enum { AUTOMATIC_LAMBDAS = 100 };

enum { UNASKED_FOLDS = 5 };

static const double usual_power = 1.5;

static const char *choosing_name(size_t index)
{
    return (const char *[]){[SF_CHOOSE_BEST] = "best", [SF_CHOOSE_1SE] = "1se", NULL}[index];
}

static const char *incomplete_name(size_t index)
{
    return (const char *[]){[SF_INCOMPLETE_DROP] = "drop",
                            [SF_INCOMPLETE_MEAN] = "mean",
                            [SF_INCOMPLETE_ERROR] = "error",
                            NULL}[index];
}

const char *sf_errors_name(size_t index)
{
    return (const char *[]){[SF_CLASSICAL_ERRORS] = "classical",
                            [SF_ROBUST_ERRORS] = "robust",
                            [SF_CLUSTERED_ERRORS] = "cluster",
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

static sf_status parse_lambda(const char *text, const sf_domain *domain, void *value,
                              sf_error *error)
{
    sf_lambdas *lambda = value;
    *lambda = (sf_lambdas){.is_automatic = strcasecmp(text, "auto") == 0};
    if (lambda->is_automatic || !*text) return SF_OK;
    sf_error own = {0};
    if (sf_numbers_setting.parse(text, domain, &lambda->given, &own) == SF_OK) return SF_OK;
    return sf_fail(error, own.status, "%s; or auto", own.message);
}

static char *format_lambda(const void *value, const sf_domain *domain)
{
    const sf_lambdas *lambda = value;
    if (lambda->is_automatic) return sf_text_copy("auto");
    return sf_numbers_setting.format(&lambda->given, domain);
}

static void clear_lambda(void *value)
{
    free(((sf_lambdas *)value)->given.items);
}

static const sf_value_type lambda_setting = {parse_lambda, format_lambda, clear_lambda};

/* Its value is the whole section, since its default follows lambda. */
static sf_status parse_standardize(const char *text, const sf_domain *domain, void *value,
                                   sf_error *error)
{
    sf_linear_settings *settings = value;
    settings->is_standardize_given = *text;
    return sf_boolean_setting.parse(*text ? text : "false", domain, &settings->standardize, error);
}

static char *format_standardize(const void *value, const sf_domain *domain)
{
    return sf_boolean_setting.format(&((const sf_linear_settings *)value)->standardize, domain);
}

static const sf_value_type standardize_setting = {parse_standardize, format_standardize, NULL};

#define AT(member) offsetof(sf_linear_settings, member)

/* clang-format off */
static const sf_setting linear_rows[] = {
    {"ridge",       "0",     &sf_numbers_setting, AT(ridges),      SF_ACTS_ON_SUMS,
     {.highest = 1e30}},
    {"intercept",   "true",  &sf_boolean_setting, AT(intercept),   SF_FIXED,        SF_ANY},
    {"standardize", "",      &standardize_setting, 0,              SF_ACTS_ON_SUMS, SF_ANY},
    {"incomplete",  "drop",  &sf_choice_setting,  AT(incomplete),  SF_FIXED,
     {.choice = incomplete_name}},
    {"terms",       "",      &sf_terms_setting,   AT(terms),       SF_FIXED,        SF_ANY},
    {"family",      "",      &sf_choice_setting,  AT(family),      SF_FIXED,
     {.choice = sf_family_name}},
    {"link",        "",      &sf_choice_setting,  AT(link),        SF_FIXED,
     {.choice = sf_link_name}},
    {"power",       "1.5",   &sf_number_setting,  AT(power),       SF_FIXED,
     {.lowest = 1, .highest = SF_MOST_TWEEDIE_POWER}},
    {"lambda",      "",      &lambda_setting,     AT(lambda),      SF_FIXED,
     {.highest = 1e30}},
    {"l1_ratio",    "1",     &sf_number_setting,  AT(l1_ratio),    SF_FIXED,
     {.highest = 1}},
    {"choose",      "best",  &sf_choice_setting,  AT(choose),      SF_FIXED,
     {.choice = choosing_name}},
    {"errors",      "",      &sf_choice_setting,  AT(errors),      SF_FIXED,
     {.choice = sf_errors_name}},
    {"cluster",     "",      &sf_list_setting,    AT(cluster),     SF_FIXED,        SF_ANY},
    {"absorb",      "",      &sf_list_setting,    AT(absorb),      SF_FIXED,        SF_ANY},
    {"grid",        "",      &grid_setting,       AT(grid),        SF_FREE,
     {.lowest = 1, .highest = 1024}},
};
/* clang-format on */

const sf_numbers *sf_linear_penalties(const sf_linear_settings *settings)
{
    return sf_linear_has_lambda(settings) ? &settings->lambda.given : &settings->ridges;
}

size_t sf_linear_penalty_count(const sf_linear_settings *settings)
{
    return settings->lambda.is_automatic ? AUTOMATIC_LAMBDAS : sf_linear_penalties(settings)->count;
}

bool sf_linear_is_penalised(const sf_linear_settings *settings)
{
    return sf_linear_penalty_count(settings) > 1 || *sf_linear_penalties(settings)->items > 0;
}

bool sf_linear_needs_descent(const sf_linear_settings *settings, sf_distribution distribution)
{
    return distribution.family == SF_MULTINOMIAL ||
           (sf_linear_has_lambda(settings) && sf_linear_is_penalised(settings));
}

size_t sf_linear_fold_count(const sf_linear_settings *settings)
{
    if (settings->job.folds > 0 || settings->job.holds_rows_out) return settings->job.folds;
    return sf_linear_penalty_count(settings) > 1 ? UNASKED_FOLDS : 0;
}

/* The first setting that makes the model iterated, or null. */
static const char *cause_of_iteration(const sf_linear_settings *settings)
{
    return settings->family > SF_GAUSSIAN       ? "[linear] family"
           : settings->link > SF_LINK_IDENTITY  ? "[linear] link"
           : sf_linear_has_lambda(settings)     ? "[linear] lambda"
           : settings->choose != SF_CHOOSE_BEST ? "[linear] choose"
           : settings->job.folds > 0            ? "[validation] folds"
           : settings->absorb.count > 0         ? "[linear] absorb"
           : settings->cluster.count > 0        ? "[linear] cluster"
           : sf_linear_has_sandwich(settings)   ? "[linear] errors"
                                                : NULL;
}

static const sf_column *target_with_levels(const sf_schema *schema)
{
    for (size_t t = 0; t < schema->target_count; t++)
        if (schema->columns[schema->target + t].has_levels)
            return &schema->columns[schema->target + t];
    return NULL;
}

bool sf_linear_is_iterated(const sf_linear_settings *settings, const sf_schema *schema)
{
    return cause_of_iteration(settings) || target_with_levels(schema);
}

sf_distribution sf_linear_distribution(const sf_linear_settings *settings,
                                       const sf_context *context)
{
    const sf_schema *schema = &context->table->schema;
    sf_family family = settings->family >= 0 ? (sf_family)settings->family : SF_GAUSSIAN;
    if (settings->family < 0 && target_with_levels(schema))
        family = context->levels && sf_levels_count(context->levels, schema->target) > 2
                     ? SF_MULTINOMIAL
                     : SF_BINOMIAL;
    return (sf_distribution){
        family, settings->link >= 0 ? (sf_link)settings->link : sf_family_usual_link(family),
        family == SF_TWEEDIE ? settings->power : 0};
}

sf_status sf_linear_check_target(const sf_linear_settings *settings, const sf_context *context,
                                 sf_error *error)
{
    const sf_schema *schema = &context->table->schema;
    const sf_distribution distribution = sf_linear_distribution(settings, context);
    const sf_column *classes = target_with_levels(schema);
    const char *cause = cause_of_iteration(settings);
    if (!cause) cause = "a target with classes";
    if (classes && !sf_family_has_classes(distribution.family))
        return sf_fail(error, SF_INVALID,
                       "the target '%s' has classes, and the family %s needs numbers; remove "
                       "[linear] family, or set it to binomial or multinomial",
                       classes->name, sf_family_name(distribution.family));
    if (schema->target_count > 1)
        return sf_fail(error, SF_INVALID,
                       "with %s a linear model takes one target, and there are %zu; give each a "
                       "job of its own",
                       cause, schema->target_count);
    if (distribution.family == SF_MULTINOMIAL && schema->offset != SF_NOT_FOUND)
        return sf_fail(error, SF_INVALID,
                       "[input] offset would shift all classes of a multinomial alike, which "
                       "changes nothing; remove it");
    char *users = sf_format("linear models with %s", cause);
    sf_check_unsigned(users, settings->job, error);
    free(users);
    return error->status ? error->status : sf_distribution_check(distribution, error);
}

sf_status sf_linear_check_grid(const sf_linear_settings *settings, const sf_context *context,
                               sf_error *error)
{
    const int64_t ranks = settings->grid.rows * settings->grid.columns;
    if ((size_t)ranks <= context->team->size) return SF_OK;
    return sf_fail(error, SF_INVALID, "[linear] grid needs %" PRId64 " ranks, and the job has %zu",
                   ranks, context->team->size);
}

static sf_status check_keys(const sf_strings *names, const char *key, size_t most, sf_error *error)
{
    if (names->count > most)
        return sf_fail(error, SF_INVALID, "[linear] %s names %zu columns, and takes at most %zu",
                       key, names->count, most);
    for (size_t i = 0; i < names->count; i++)
        for (size_t j = 0; j < i; j++)
            if (sf_unicode_same(names->items[i], names->items[j]))
                return sf_fail(error, SF_INVALID, "[linear] %s names '%s' twice", key,
                               names->items[i]);
    return SF_OK;
}

static sf_status check_errors(const sf_linear_settings *settings, sf_error *error)
{
    const bool has_clusters = settings->cluster.count > 0;
    const sf_errors errors = sf_linear_errors(settings);
    if (errors == SF_CLUSTERED_ERRORS && !has_clusters)
        return sf_fail(error, SF_INVALID,
                       "[linear] errors = cluster needs one or two columns in [linear] cluster");
    if (errors != SF_CLUSTERED_ERRORS && has_clusters)
        return sf_fail(error, SF_INVALID,
                       "[linear] errors = %s makes no use of [linear] cluster; remove one of them",
                       sf_errors_name(errors));
    if (sf_linear_has_sandwich(settings) && sf_linear_is_penalised(settings))
        return sf_fail(error, SF_INVALID,
                       "a penalised fit has no standard errors; remove the penalty, or [linear] %s",
                       has_clusters ? "cluster" : "errors");
    return check_keys(&settings->cluster, "cluster", SF_MAX_WAYS, error);
}

static sf_status check_absorbed(const sf_linear_settings *settings, sf_error *error)
{
    const char *obstacle =
        sf_linear_has_lambda(settings) || sf_linear_is_penalised(settings) ? "a penalty"
        : !settings->intercept ? "intercept = false, as the effects include a constant"
        : settings->job.folds > 0 || settings->job.holds_rows_out
            ? "[validation], as held-out rows may have levels that get no effect"
            : NULL;
    if (settings->absorb.count > 0 && obstacle)
        return sf_fail(error, SF_INVALID,
                       "[linear] absorb does not go with %s; remove that, or make those columns "
                       "features, and list them under [input] categorical",
                       obstacle);
    return check_keys(&settings->absorb, "absorb", SF_MAX_ABSORBED, error);
}

static void name_keys(const sf_strings *names, const char *role, sf_named_columns *named)
{
    for (size_t i = 0; i < names->count; i++) {
        named->items = sf_resize(named->items, named->count + 1, sizeof *named->items);
        named->items[named->count++] =
            (sf_named_column){names->items[i], role, .as_key = true, .bars_feature = true};
    }
}

void sf_linear_name_columns(const void *settings, sf_named_columns *named)
{
    const sf_linear_settings *own = settings;
    name_keys(&own->cluster, "[linear] cluster", named);
    name_keys(&own->absorb, "[linear] absorb", named);
}

static sf_status complete(void *values, sf_job_facts job, sf_error *error)
{
    sf_linear_settings *settings = values;
    const bool has_lambda = sf_linear_has_lambda(settings);
    settings->job = job;
    if (!settings->is_standardize_given) settings->standardize = has_lambda;
    if (has_lambda && (settings->ridges.count > 1 || *settings->ridges.items > 0))
        return sf_fail(error, SF_INVALID,
                       "[linear] takes lambda or ridge, and not both; with lambda, an l1_ratio "
                       "below 1 adds a ridge");
    if (!has_lambda && settings->l1_ratio != 1)
        return sf_fail(error, SF_INVALID,
                       "[linear] l1_ratio divides the penalty lambda, and there is none; add "
                       "lambda = auto, or remove it");
    if (!has_lambda && settings->choose != SF_CHOOSE_BEST && settings->ridges.count == 1)
        return sf_fail(error, SF_INVALID,
                       "[linear] choose needs penalties to choose from; add lambda = auto, or "
                       "remove it");
    if (settings->power != usual_power && settings->family != SF_TWEEDIE)
        return sf_fail(error, SF_INVALID, "[linear] power is only for family = tweedie");
    return check_errors(settings, error) ? error->status : check_absorbed(settings, error);
}

sf_status sf_linear_refuse_merging(const char *what, sf_error *error)
{
    return sf_fail(
        error, SF_INVALID,
        "%s needs several passes over all the rows, and update and merge do not read the "
        "old ones; use 'shardfit run'",
        what);
}

static sf_status check_mergeable(const void *values, sf_error *error)
{
    const sf_linear_settings *settings = values;
    const char *cause = cause_of_iteration(settings);
    if (cause) return sf_linear_refuse_merging(cause, error);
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
    .complete = complete,
    .term_columns = term_columns,
    .check_mergeable = check_mergeable,
};
