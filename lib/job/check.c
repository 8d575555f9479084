#include "job/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/grid.h"
#include "job/budget.h"
#include "job/start.h"

static void print_columns(const sf_schema *schema)
{
    sf_text_grid grid = sf_text_grid_create(3, 3);
    sf_text_grid_add_all(&grid, "column, role, kind");
    for (size_t c = 0; c < schema->count; c++) {
        sf_text_grid_add(&grid, "%s", schema->columns[c].name);
        sf_text_grid_add(&grid, "%s",
                         c < schema->feature_count       ? "feature"
                         : c == schema->weight           ? "weight"
                         : schema->columns[c].is_divider ? "validation"
                                                         : "target");
        sf_text_grid_add(&grid, "%s", sf_column_kind_name(&schema->columns[c]));
    }
    sf_text_grid_print(&grid);
}

static void print_sizes(const sf_context *context, const sf_settings *settings, size_t ranks)
{
    const sf_table *table = context->table;
    printf("\nInput: %" PRId64 " rows in %zu files\n", table->rows[SF_INPUT].end,
           table->input_count);
    if (table->paths.count > table->input_count)
        printf("Validation: %" PRId64 " rows in %zu files\n",
               table->rows[SF_VALIDATION].end - table->rows[SF_VALIDATION].begin,
               table->paths.count - table->input_count);

    char *need = sf_format_bytes(sf_budget_need(context, settings, ranks));
    printf("Memory: %s %s a rank, on %zu ranks of %zu threads\n",
           sf_has_level_columns(&table->schema) && sf_settings_have_model(settings)
               ? "before levels, about"
               : "about",
           need, ranks, context->team->threads);
    free(need);
}

sf_status sf_job_check(const sf_team *team, const sf_settings *settings, size_t ranks,
                       sf_error *error)
{
    sf_context context = {.team = team, .has_validation = sf_settings_have_validation(settings)};
    if (!sf_start_table(team, settings, &context.table, error) &&
        !sf_start_check_stages(&context, settings, error) &&
        !sf_start_check_output(team, context.table, settings->output, SF_RESULTS, error) &&
        team->rank == 0) {
        print_columns(&context.table->schema);
        print_sizes(&context, settings, ranks);
    }
    sf_table_close(context.table);
    return error->status;
}
