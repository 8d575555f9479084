/* A job's derived columns and conditions, and the rows in which they had no value. */
#include "show/show.h"

#include <inttypes.h>

void sf_show_expressions(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "expressions", error);
    const sf_strings names = sf_record_texts(view.group, "names", error);
    const sf_record *definitions =
        sf_record_get(view.group, "definitions", SF_TEXTS, names.count, error);
    const int64_t *undefined = sf_view_integers(view, "undefined", names.count),
                  *rounded = sf_view_integers(view, "rounded", names.count);
    if (error->status) return;

    sf_text_grid grid = sf_text_grid_create(4, 1);
    grid.ends_in_text = true;
    sf_text_grid_add_all(&grid, "name, rows without a value, rows rounded, expression");
    for (size_t i = 0; i < names.count; i++) {
        sf_text_grid_add(&grid, "%s", names.items[i]);
        sf_text_grid_add(&grid, "%" PRId64, undefined[i]);
        sf_text_grid_add(&grid, "%" PRId64, rounded[i]);
        sf_text_grid_add(&grid, "%s", definitions->texts[i]);
    }
    out->grid(out->context, &grid);
    for (size_t i = 0; i < names.count; i++)
        if (undefined[i] > 0)
            sf_say(out, SF_WARNING, "%s has no value, as log(-1) has none, in %" PRId64 " row%s",
                   names.items[i], undefined[i], undefined[i] == 1 ? "" : "s");
}
