#include "report/plots.h"

#include <stdlib.h>

#include "core/dictionary.h"
#include "core/memory.h"

double *sf_numbers_by_name(const sf_strings *names, sf_view group, const char *names_path,
                           const char *path)
{
    const sf_strings known =
        group.group ? sf_record_texts(group.group, names_path, group.error) : (sf_strings){0};
    const double *values = sf_view_optional(group, path, known.count);
    double *found = sf_alloc(names->count, sizeof *found),
           *by_number = sf_alloc(known.count, sizeof *by_number);
    sf_dictionary index = {0};
    for (size_t i = 0; values && i < known.count; i++)
        by_number[sf_dictionary_add(&index, sf_word_of_text(known.items[i]))] = values[i];
    for (size_t i = 0; i < names->count; i++) {
        const size_t number = sf_dictionary_find(&index, sf_word_of_text(names->items[i]));
        found[i] = number == SF_NOT_FOUND ? NAN : by_number[number];
    }
    sf_dictionary_clear(&index);
    free(by_number);
    return found;
}

void sf_plot_greatest(FILE *page, double width, const sf_strings *names, const double *values,
                      size_t most, const char *unit, const char *description)
{
    size_t *order = sf_order_by_magnitude(values, names->count);
    double *greatest = sf_alloc(most, sizeof *greatest);
    sf_strings shown = {0};
    for (size_t i = 0; i < sf_min(names->count, most); i++) {
        sf_strings_add(&shown, names->items[order[i]]);
        greatest[i] = values[order[i]];
    }
    sf_chart_bars(page, width, &shown, greatest, unit, description);
    sf_strings_clear(&shown);
    free(greatest);
    free(order);
}
