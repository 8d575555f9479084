#include "trees/grow/monotone.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static sf_status take_item(char *item, const sf_schema *schema, const sf_strings *names,
                           double *directions, sf_error *error)
{
    char *colon = strrchr(item, ':');
    double direction = NAN;
    const bool has_number = colon && sf_parse_double(sf_text_trim(colon + 1), &direction);
    if (!has_number || (direction != 0 && fabs(direction) != 1))
        return sf_fail(error, SF_INVALID, "write a feature, a colon, and +1 or -1");
    *colon = '\0';
    const char *name = sf_text_trim(item);
    const size_t feature = sf_strings_find(names, name);
    if (feature == SF_NOT_FOUND)
        return sf_fail(error, SF_INVALID, "there is no such feature%s",
                       sf_suggest(names, name).text);
    if (schema->columns[feature].has_levels)
        return sf_fail(error, SF_INVALID, "that feature has levels, which have no order");
    if (directions[feature] != 0 && directions[feature] != direction)
        return sf_fail(error, SF_INVALID, "that feature has another direction already");
    directions[feature] = direction;
    return SF_OK;
}

sf_status sf_monotone_directions(const sf_strings *items, const sf_schema *schema,
                                 double *directions, sf_error *error)
{
    sf_strings names = {0};
    for (size_t f = 0; f < schema->feature_count; f++)
        sf_strings_add(&names, schema->columns[f].name);
    for (size_t i = 0; !error->status && i < items->count; i++) {
        char *item = sf_text_copy(items->items[i]);
        take_item(item, schema, &names, directions, error);
        sf_error_locate(error, "[trees] monotone has '%.200s'", items->items[i]);
        free(item);
    }
    sf_strings_clear(&names);
    return error->status;
}

void sf_bounds_divide(sf_bounds bounds, double direction, const double weights[2],
                      sf_bounds children[2])
{
    children[0] = children[1] = bounds;
    if (direction != 0)
        children[direction < 0].highest = children[direction > 0].lowest =
            (weights[0] + weights[1]) / 2;
}
