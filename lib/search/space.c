#include "search/space.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/elementary.h"
#include "core/memory.h"

/* A range is logarithmic if it ends at so many times its start. Results depend on the first two. */
enum { LOGARITHMIC_RATIO = 5, DIGITS = 4, USUAL_TRIALS = 30 };

/* Room for any value that owns no memory. */
typedef union {
    double number;
    int64_t integer;
} plain_value;

/* Null if the setting does not take the text. */
static char *respell(const sf_setting *row, const char *text, sf_error *error)
{
    plain_value value;
    if (row->type->parse(text, &row->domain, &value, error)) return NULL;
    return row->type->format(&value, &row->domain);
}

static sf_status parse_list(const char *text, sf_dimension *dimension, sf_error *error)
{
    sf_strings items = sf_strings_split(text);
    dimension->low = dimension->high = NAN;
    for (size_t i = 0; !error->status && i < items.count; i++) {
        char *choice = respell(dimension->row, items.items[i], error);
        if (!choice) break;
        if (sf_strings_find(&dimension->choices, choice) != SF_NOT_FOUND)
            sf_fail(error, SF_INVALID, "it lists %s twice", choice);
        double number = NAN;
        if (sf_parse_double(choice, &number)) {
            dimension->low = fmin(dimension->low, number);
            dimension->high = fmax(dimension->high, number);
        }
        sf_strings_take(&dimension->choices, choice);
    }
    if (items.count == 0 || items.count > SF_MAX_TRIALS)
        sf_fail(error, SF_INVALID, "it takes from 1 to %d values, or a range such as 0.1 .. 1",
                SF_MAX_TRIALS);
    sf_strings_clear(&items);
    return error->status;
}

static sf_status parse_range(const char *text, sf_dimension *dimension, sf_error *error)
{
    char *copy = sf_text_copy(text), *dots = strstr(copy, "..");
    *dots = '\0';
    char *low = respell(dimension->row, sf_text_trim(copy), error);
    char *high = low ? respell(dimension->row, sf_text_trim(dots + 2), error) : NULL;
    const bool are_numbers =
        high && sf_parse_double(low, &dimension->low) && sf_parse_double(high, &dimension->high);
    if (!error->status && (!are_numbers || dots[2] == '.' || !(dimension->low < dimension->high)))
        sf_fail(error, SF_INVALID, "a range goes from one number to a greater, as in 0.1 .. 1");
    if (!error->status && dimension->row->type == &sf_integer_setting && dimension->high > 0x1p40)
        sf_fail(error, SF_INVALID, "a range of whole numbers ends at 10^12 or below");
    free(high);
    free(low);
    free(copy);
    return error->status;
}

static const sf_setting *find_row(const sf_search_target *target, const char *key, sf_error *error)
{
    sf_strings keys = sf_strings_split(target->keys), names = {0};
    const sf_setting *found = NULL;
    for (size_t i = 0; i < target->section->count; i++) {
        const sf_setting *row = &target->section->rows[i];
        if (sf_strings_find(&keys, row->key) == SF_NOT_FOUND) continue;
        assert(!row->type->clear);
        sf_strings_take(&names, sf_format("%s.%s", target->name, row->key));
        if (strcasecmp(names.items[names.count - 1], key) == 0) found = row;
    }
    char *listed = sf_strings_join(&names, SIZE_MAX);
    if (!found)
        sf_fail(error, SF_INVALID,
                "it cannot be searched, as all trials share one model's bins and loss; the keys "
                "are trials, seed, %s",
                listed);
    free(listed);
    sf_strings_clear(&names);
    sf_strings_clear(&keys);
    return found;
}

static sf_status set_dimension(sf_search_space *space, const sf_setting *row, const char *text,
                               sf_error *error)
{
    size_t at = 0;
    while (at < space->count && space->dimensions[at].row < row) at++;
    if (at < space->count && space->dimensions[at].row == row) {
        sf_strings_clear(&space->dimensions[at].choices);
        memmove(space->dimensions + at, space->dimensions + at + 1,
                (--space->count - at) * sizeof(sf_dimension));
    }
    if (!*text) return SF_OK;
    space->dimensions = sf_resize(space->dimensions, space->count + 1, sizeof(sf_dimension));
    sf_dimension *dimension = &space->dimensions[at];
    memmove(dimension + 1, dimension, (space->count++ - at) * sizeof *dimension);
    *dimension = (sf_dimension){.row = row};
    return (strstr(text, "..") ? parse_range : parse_list)(text, dimension, error);
}

sf_status sf_search_set(sf_search_space *space, const sf_search_target *target, const char *key,
                        const char *text, sf_error *error)
{
    space->stage = target->name;
    const char *number = *text ? text : "0";
    if (strcasecmp(key, "trials") == 0)
        return sf_integer_setting.parse(number, &(sf_domain){.highest = SF_MAX_TRIALS},
                                        &space->trials, error);
    if (strcasecmp(key, "seed") == 0)
        return sf_integer_setting.parse(number, &(sf_domain){.highest = 0x1p63}, &space->seed,
                                        error);
    const sf_setting *row = find_row(target, key, error);
    return row ? set_dimension(space, row, text, error) : error->status;
}

char *sf_dimension_spell(const sf_dimension *dimension)
{
    if (dimension->choices.count) return sf_strings_join(&dimension->choices, SIZE_MAX);
    char *low = sf_format_double(dimension->low), *high = sf_format_double(dimension->high);
    char *text = sf_format("%s .. %s", low, high);
    free(high);
    free(low);
    return text;
}

sf_strings sf_search_describe(const sf_search_space *space)
{
    sf_strings lines = {0};
    if (!sf_search_is_wanted(space)) return lines;
    sf_strings_take(&lines, sf_format("trials=%lld", (long long)space->trials));
    sf_strings_take(&lines, sf_format("seed=%lld", (long long)space->seed));
    for (const sf_dimension *each = space->dimensions; each < space->dimensions + space->count;
         each++) {
        char *values = sf_dimension_spell(each);
        sf_strings_take(&lines, sf_format("%s.%s=%s", space->stage, each->row->key, values));
        free(values);
    }
    return lines;
}

void sf_search_clear(sf_search_space *space)
{
    for (size_t d = 0; d < space->count; d++) sf_strings_clear(&space->dimensions[d].choices);
    free(space->dimensions);
    *space = (sf_search_space){0};
}

double sf_search_grid_size(const sf_search_space *space)
{
    double size = 1;
    for (size_t d = 0; d < space->count; d++) {
        const sf_dimension *each = &space->dimensions[d];
        size *= each->choices.count ? (double)each->choices.count : INFINITY;
    }
    return size;
}

/* Of the distinct points. */
static double point_count(const sf_search_space *space)
{
    double count = 1;
    for (size_t d = 0; d < space->count; d++) {
        const sf_dimension *each = &space->dimensions[d];
        count *= each->choices.count                      ? (double)each->choices.count
                 : each->row->type == &sf_integer_setting ? each->high - each->low + 1
                                                          : INFINITY;
    }
    return count;
}

sf_status sf_search_complete(sf_search_space *space, sf_error *error)
{
    const double grid = sf_search_grid_size(space), usual = isfinite(grid) ? grid : USUAL_TRIALS;
    const double trials =
        fmin(space->trials > 0 ? (double)space->trials : usual, point_count(space));
    if (trials > SF_MAX_TRIALS)
        return sf_fail(error, SF_INVALID,
                       "the lists in [search] have %.0f combinations, and a job tries at most %d; "
                       "set [search] trials, to try some of them",
                       trials, SF_MAX_TRIALS);
    space->trials = (int64_t)trials;
    return SF_OK;
}

/* The ends of a range on the scale on which it is uniform. A whole number stands for all that
 * rounds to it. */
typedef struct {
    double low, high;
    bool is_logarithmic;
} scale;

static scale scale_of(const sf_dimension *range)
{
    const double margin = range->row->type == &sf_integer_setting ? 0.5 : 0;
    const double low = range->low - margin, high = range->high + margin;
    if (range->low <= 0 || range->high < LOGARITHMIC_RATIO * range->low)
        return (scale){low, high, false};
    return (scale){sf_logarithm(low), sf_logarithm(high), true};
}

/* For the caller to free. A number has few digits, so that people can copy it. */
static char *value_at(const sf_dimension *dimension, double coordinate)
{
    const size_t count = dimension->choices.count;
    if (count)
        return sf_text_copy(
            dimension->choices.items[sf_min((size_t)(coordinate * (double)count), count - 1)]);
    const scale ends = scale_of(dimension);
    const double scaled = ends.low + coordinate * (ends.high - ends.low);
    const double value = ends.is_logarithmic ? sf_exp(scaled) : scaled;
    char digits[32];
    snprintf(digits, sizeof digits, "%.*g", DIGITS, value);
    const double rounded =
        dimension->row->type == &sf_integer_setting ? round(value) : strtod(digits, NULL);
    return sf_format_double(fmin(fmax(rounded, dimension->low), dimension->high) + 0.0);
}

double sf_dimension_locate(const sf_dimension *dimension, const void *values)
{
    const sf_setting *row = dimension->row;
    char *text = row->type->format((const char *)values + row->offset, &row->domain);
    const size_t choice = sf_strings_find(&dimension->choices, text);
    double value;
    const bool is_number = sf_parse_double(text, &value);
    free(text);
    if (choice != SF_NOT_FOUND) return ((double)choice + 0.5) / (double)dimension->choices.count;
    if (dimension->choices.count || !is_number || value < dimension->low || value > dimension->high)
        return NAN;
    const scale ends = scale_of(dimension);
    return ((ends.is_logarithmic ? sf_logarithm(value) : value) - ends.low) /
           (ends.high - ends.low);
}

/* Frees the text. */
static void assign(const sf_setting *row, char *text, void *values)
{
    sf_error error = {0};
    row->type->parse(text, &row->domain, (char *)values + row->offset, &error);
    assert(error.status == SF_OK);
    free(text);
}

void sf_search_apply(const sf_search_space *space, const double *point, void *values)
{
    for (size_t d = 0; d < space->count; d++)
        assign(space->dimensions[d].row, value_at(&space->dimensions[d], point[d]), values);
}

void sf_search_apply_corner(const sf_search_space *space, bool greatest, void *values)
{
    for (size_t d = 0; d < space->count; d++) {
        const sf_dimension *each = &space->dimensions[d];
        const double number = greatest ? each->high : each->low;
        if (number < 0x1p53) assign(each->row, sf_format_double(number), values);
    }
}

char *sf_search_spell(const sf_search_space *space, const double *point)
{
    sf_strings assignments = {0};
    for (size_t d = 0; d < space->count; d++) {
        char *value = value_at(&space->dimensions[d], point[d]);
        sf_strings_take(&assignments,
                        sf_format("%s.%s=%s", space->stage, space->dimensions[d].row->key, value));
        free(value);
    }
    char *text = sf_strings_join(&assignments, SIZE_MAX);
    sf_strings_clear(&assignments);
    return text;
}
