#include "rows/flags.h"

#include <inttypes.h>

#include "core/log.h"

sf_flag_counts sf_flags_count(const sf_schema *schema, const sf_tile *tile, size_t formula)
{
    const sf_tile *all = sf_tile_unfiltered(tile);
    const bool is_filtered = tile->unfiltered && formula + 1 < schema->formula_count;
    const double *filter = is_filtered ? sf_tile_column(all, sf_schema_width(schema) - 1) : NULL;
    sf_flag_counts counts = {0};
    sf_flag_counts_add(&counts, &(sf_vector){.flags = tile->flags[formula]}, filter, all->rows);
    return counts;
}

void sf_flags_log(const sf_schema *schema, size_t formula, sf_flag_counts counts)
{
    const sf_column *column = &schema->columns[sf_schema_first_formula(schema) + formula];
    if (counts.undefined)
        sf_log("warning: %s has no value, as log(-1) has none, in %" PRId64 " row%s; there it %s",
               column->name, counts.undefined, counts.undefined == 1 ? "" : "s",
               column->is_filter || column->is_holdout ? "chooses nothing" : "is missing");
    if (counts.rounded)
        sf_log("warning: %s rounds an integer beyond 2^53 to a double in %" PRId64 " row%s",
               column->name, counts.rounded, counts.rounded == 1 ? "" : "s");
}
