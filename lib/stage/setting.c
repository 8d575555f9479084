#include "stage/setting.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static sf_status parse_text(const char *text, const sf_domain *domain, void *value, sf_error *error)
{
    (void)domain, (void)error;
    *(char **)value = *text ? sf_text_copy(text) : NULL;
    return SF_OK;
}

static void clear_text(void *value)
{
    free(*(char **)value);
}

static sf_status parse_list(const char *text, const sf_domain *domain, void *value, sf_error *error)
{
    (void)domain, (void)error;
    *(sf_strings *)value = sf_strings_split(text);
    return SF_OK;
}

/* Whether reading it would take something off its ends. */
static bool has_frail_ends(const char *text)
{
    return *text && (strchr(" \t\"'", *text) || isblank((unsigned char)text[strlen(text) - 1]));
}

/* Text with both kinds of quote was read without any around it. */
static char *format_text(const void *value, const sf_domain *domain)
{
    (void)domain;
    const char *text = *(char *const *)value;
    if (!text) return sf_text_copy("");
    const char *quote = !has_frail_ends(text) ? ""
                        : !strchr(text, '"')  ? "\""
                        : !strchr(text, '\'') ? "'"
                                              : "";
    return sf_format("%s%s%s", quote, text, quote);
}

static char *quote_item(const char *item)
{
    char *quoted = sf_alloc(2 * strlen(item) + 3, 1), *next = quoted;
    *next++ = '"';
    for (; *item; item++) {
        if (*item == '"') *next++ = '"';
        *next++ = *item;
    }
    *next = '"';
    return quoted;
}

/* Quotes the items that would otherwise be split or trimmed. */
static char *format_list(const void *value, const sf_domain *domain)
{
    (void)domain;
    const sf_strings *list = value;
    sf_strings items = {0};
    for (size_t i = 0; i < list->count; i++) {
        const char *item = list->items[i];
        const bool plain = !strchr(item, ',') && !has_frail_ends(item);
        sf_strings_take(&items, plain ? sf_text_copy(item) : quote_item(item));
    }
    char *text = sf_strings_join(&items, SIZE_MAX);
    sf_strings_clear(&items);
    return text;
}

static void clear_list(void *value)
{
    sf_strings_clear(value);
}

bool sf_setting_is_given(const sf_setting_table *section, sf_job_facts job, const char *key)
{
    for (size_t i = 0; i < section->count; i++)
        if (strcmp(section->rows[i].key, key) == 0) return job.given >> i & 1;
    return false;
}

bool sf_domain_admits(const sf_domain *domain, double number)
{
    return (domain->excludes_lowest ? number > domain->lowest : number >= domain->lowest) &&
           (domain->excludes_highest ? number < domain->highest : number <= domain->highest);
}

static sf_status refuse_number(const char *what, const sf_domain *domain, sf_error *error)
{
    return sf_fail(error, SF_INVALID, "it takes %s, %s %.16g and %s %.16g", what,
                   domain->excludes_lowest ? "above" : "at least", domain->lowest,
                   domain->excludes_highest ? "below" : "at most", domain->highest);
}

static sf_status parse_number(const char *text, const sf_domain *domain, void *value,
                              sf_error *error)
{
    double *number = value;
    if (sf_parse_double(text, number) && sf_domain_admits(domain, *number)) return SF_OK;
    return refuse_number(
        strchr(text, ',') ? "one number, written with a decimal point" : "a number", domain, error);
}

static char *format_number(const void *value, const sf_domain *domain)
{
    (void)domain;
    return sf_format_double(*(const double *)value + 0.0);
}

static sf_status parse_automatic(const char *text, const sf_domain *domain, void *value,
                                 sf_error *error)
{
    if (strcasecmp(text, "auto") != 0) return parse_number(text, domain, value, error);
    *(double *)value = NAN;
    return SF_OK;
}

static char *format_automatic(const void *value, const sf_domain *domain)
{
    return isnan(*(const double *)value) ? sf_text_copy("auto") : format_number(value, domain);
}

/* What a decimal comma or a separator of thousands leaves of 0,05 or 1,000. */
static bool is_part_of_a_number(const char *item)
{
    return item[0] == '0' && isdigit((unsigned char)item[1]);
}

static sf_status parse_numbers(const char *text, const sf_domain *domain, void *value,
                               sf_error *error)
{
    sf_strings items = sf_strings_split(text);
    sf_numbers *numbers = value;
    *numbers = (sf_numbers){sf_alloc(items.count, sizeof(double)), items.count};
    if (items.count == 0 || items.count > SF_MAX_NUMBERS)
        sf_fail(error, SF_INVALID, "it takes from 1 to %d numbers", SF_MAX_NUMBERS);
    for (size_t i = 0; i < items.count; i++)
        if (is_part_of_a_number(items.items[i]) ||
            !sf_parse_double(items.items[i], &numbers->items[i]) ||
            !sf_domain_admits(domain, numbers->items[i]))
            refuse_number("numbers with decimal points and commas between them", domain, error);
    sf_strings_clear(&items);
    return error->status;
}

static char *format_numbers(const void *value, const sf_domain *domain)
{
    const sf_numbers *numbers = value;
    sf_strings items = {0};
    for (size_t i = 0; i < numbers->count; i++)
        sf_strings_take(&items, format_number(&numbers->items[i], domain));
    char *text = sf_strings_join(&items, SIZE_MAX);
    sf_strings_clear(&items);
    return text;
}

static void clear_numbers(void *value)
{
    free(((sf_numbers *)value)->items);
}

static sf_status parse_integer(const char *text, const sf_domain *domain, void *value,
                               sf_error *error)
{
    /* 1.000 is one in some places and a thousand in others. */
    const char *point = strchr(text, '.');
    if (!(point && strcmp(point, ".000") == 0) && sf_parse_integer(text, value) &&
        sf_domain_admits(domain, (double)*(int64_t *)value))
        return SF_OK;
    return refuse_number("a whole number without separators", domain, error);
}

static char *format_integer(const void *value, const sf_domain *domain)
{
    (void)domain;
    return sf_format("%" PRId64, *(const int64_t *)value);
}

static sf_status parse_boolean(const char *text, const sf_domain *domain, void *value,
                               sf_error *error)
{
    (void)domain;
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < SF_COUNT(words); i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        *(bool *)value = i % 2;
        return SF_OK;
    }
    return sf_fail(error, SF_INVALID, "it takes true or false");
}

static char *format_boolean(const void *value, const sf_domain *domain)
{
    (void)domain;
    return sf_text_copy(*(const bool *)value ? "true" : "false");
}

static char *format_choices(const void *value, const sf_domain *domain)
{
    sf_strings names = {0};
    for (size_t i = 0; domain->choice(i); i++)
        if (*(const unsigned *)value >> i & 1) sf_strings_add(&names, domain->choice(i));
    char *text = sf_strings_join(&names, SIZE_MAX);
    sf_strings_clear(&names);
    return text;
}

static sf_status parse_choice(const char *text, const sf_domain *domain, void *value,
                              sf_error *error)
{
    int *index = value;
    for (*index = 0; domain->choice((size_t)*index); ++*index)
        if (strcasecmp(text, domain->choice((size_t)*index)) == 0) return SF_OK;
    *index = -1;
    if (!*text) return SF_OK;
    char *all = format_choices(&(unsigned){~0U}, domain);
    sf_fail(error, SF_INVALID, "'%s' is not among %s", text, all);
    free(all);
    return error->status;
}

static char *format_choice(const void *value, const sf_domain *domain)
{
    const int index = *(const int *)value;
    return sf_text_copy(index < 0 ? "" : domain->choice((size_t)index));
}

static sf_status parse_choices(const char *text, const sf_domain *domain, void *value,
                               sf_error *error)
{
    sf_strings items = sf_strings_split(text);
    unsigned *bits = value;
    *bits = 0;
    for (size_t i = 0; i < items.count; i++) {
        int index;
        parse_choice(items.items[i], domain, &index, error);
        if (index >= 0) *bits |= 1U << index;
    }
    sf_strings_clear(&items);
    return error->status;
}

/* As Slurm's are: 500M and 2G count in powers of 1024. A number without a unit is refused. */
static sf_status parse_size(const char *text, const sf_domain *domain, void *value, sf_error *error)
{
    (void)domain;
    static const char prefixes[] = "KMGT";
    double *bytes = value;
    char *unit;
    *bytes = strtod(text, &unit);
    if (!*text) return SF_OK;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (!prefix || !(*bytes > 0) || isinf(*bytes) ||
        (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return sf_fail(error, SF_INVALID, "it must be a size with its unit, such as 500M or 2G");
    *bytes = ldexp(*bytes, 10 * (int)(prefix - prefixes + 1));
    return SF_OK;
}

/* The length in seconds of the unit that `*text` starts with, or 0. Moves past it. */
static double read_unit(const char **text)
{
    static const struct {
        const char *name, *short_name;
        double seconds;
    } units[] = {{"days", "d", 86400},
                 {"hours", "hrs", 3600},
                 {"minutes", "mins", 60},
                 {"seconds", "secs", 1}};
    const char *word = *text;
    while (isalpha((unsigned char)**text)) ++*text;
    const size_t length = (size_t)(*text - word);
    for (size_t i = 0; length > 0 && i < SF_COUNT(units); i++)
        if (!strncasecmp(word, units[i].name, length) ||
            !strncasecmp(word, units[i].short_name, length))
            return units[i].seconds;
    return 0;
}

sf_status sf_parse_duration(const char *text, double *seconds, sf_error *error)
{
    if (sf_parse_double(text, seconds) && *seconds == 0) return SF_OK;
    *seconds = 0;
    do {
        char *end;
        const double amount = strtod(text, &end);
        const bool numeric = end > text && amount >= 0 && isfinite(amount);
        text = end + strspn(end, " ");
        const double unit = read_unit(&text);
        if (!numeric || unit == 0)
            return sf_fail(error, SF_INVALID,
                           "it takes a time with units, such as 90s, 10m or 3h50m");
        *seconds += amount * unit;
    } while (*text);
    return SF_OK;
}

static sf_status parse_duration(const char *text, const sf_domain *domain, void *value,
                                sf_error *error)
{
    (void)domain;
    return sf_parse_duration(text, value, error);
}

sf_status sf_check_weighted(const char *section, bool weighted, sf_job_facts job, sf_error *error)
{
    if (!weighted || job.has_weights) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[%s] weighted = true needs weights; name their column in [input] weight",
                   section);
}

sf_status sf_check_unsigned(const char *user, sf_job_facts job, sf_error *error)
{
    if (!job.has_signed_weights) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "%s cannot take the negative weights that [input] signed_weights allows; remove "
                   "that setting, and weigh by a column that [columns] defines as abs(w)",
                   user);
}

const sf_value_type sf_text_setting = {parse_text, format_text, clear_text};
const sf_value_type sf_list_setting = {parse_list, format_list, clear_list};
const sf_value_type sf_number_setting = {parse_number, format_number, NULL};
const sf_value_type sf_auto_setting = {parse_automatic, format_automatic, NULL};
const sf_value_type sf_numbers_setting = {parse_numbers, format_numbers, clear_numbers};
const sf_value_type sf_integer_setting = {parse_integer, format_integer, NULL};
const sf_value_type sf_boolean_setting = {parse_boolean, format_boolean, NULL};
const sf_value_type sf_choice_setting = {parse_choice, format_choice, NULL};
const sf_value_type sf_choices_setting = {parse_choices, format_choices, NULL};
const sf_value_type sf_size_setting = {parse_size, NULL, NULL};
const sf_value_type sf_duration_setting = {parse_duration, NULL, NULL};
