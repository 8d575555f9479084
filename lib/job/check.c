#include "job/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/grid.h"
#include "job/budget.h"
#include "job/setup.h"

/* What is asked of Slurm, over the estimate. */
static const double headroom = 1.25;

/* More ranks are listed while twice as many would need less than this share of the memory. */
static const double worthwhile = 0.8;

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* One that holds the values of all partitions. */
static const char *type_name(const sf_column *column)
{
    static const char *const names[] = {
        [SF_INT8] = "int8",       [SF_UINT8] = "uint8",       [SF_INT16] = "int16",
        [SF_UINT16] = "uint16",   [SF_INT32] = "int32",       [SF_UINT32] = "uint32",
        [SF_INT64] = "int64",     [SF_UINT64] = "uint64",     [SF_FLOAT32] = "float32",
        [SF_FLOAT64] = "float64", [SF_FIXED_TEXT] = "string", [SF_VARIABLE_TEXT] = "string"};
    return column->kind == SF_BOOLEAN && column->size == 1 ? "bool" : names[column->storage];
}

static const char *role_name(const sf_schema *schema, size_t c)
{
    const sf_column *column = &schema->columns[c];
    if (c < schema->feature_count) return "feature";
    if (c == schema->weight) return "weight";
    if (c == schema->offset) return "offset";
    if (sf_column_splits_rows(column)) return "validation";
    if (column->is_named) return "other";
    return column->is_key ? "key" : "target";
}

static void print_columns(const sf_schema *schema)
{
    sf_text_grid grid = sf_text_grid_create(4, 4);
    sf_text_grid_add_all(&grid, "column, role, kind, type");
    for (size_t c = 0; c < schema->count; c++) {
        if (schema->columns[c].is_holdout) continue; /* it is among the derived ones */
        sf_text_grid_add(&grid, "%s", schema->columns[c].name);
        sf_text_grid_add(&grid, "%s", role_name(schema, c));
        sf_text_grid_add(&grid, "%s", sf_column_kind_name(&schema->columns[c]));
        sf_text_grid_add(&grid, "%s", type_name(&schema->columns[c]));
    }
    sf_text_grid_print(&grid);
}

static void add_derived(sf_text_grid *grid, const sf_schema *schema,
                        const sf_derived_column *derived)
{
    if (!derived->name) return;
    const bool is_used = sf_schema_find(schema, sf_schema_first_formula(schema),
                                        schema->formula_count, derived->name) != SF_NOT_FOUND;
    char *sources = sf_strings_join(&derived->sources, SIZE_MAX);
    sf_text_grid_add(grid, "%s", derived->name);
    sf_text_grid_add(grid, "%s",
                     derived->kind == SF_TEXT      ? "text"
                     : derived->kind == SF_BOOLEAN ? "boolean"
                     : derived->is_integer         ? "integer"
                                                   : "number");
    sf_text_grid_add(grid, "%s", is_used ? "yes" : "no");
    sf_text_grid_add(grid, "%s", *sources ? sources : "-");
    free(sources);
}

static void print_derived(const sf_table *table)
{
    const sf_derivation *derivation = table->derivation;
    sf_text_grid grid = sf_text_grid_create(4, 4);
    sf_text_grid_add_all(&grid, "derived, type, used, sources");
    for (size_t d = 0; d < derivation->count; d++)
        add_derived(&grid, &table->schema, &derivation->columns[d]);
    add_derived(&grid, &table->schema, &derivation->filter);
    add_derived(&grid, &table->schema, &derivation->holdout);
    putchar('\n');
    sf_text_grid_print(&grid);
}

static void print_rows(const char *title, sf_range rows, size_t files)
{
    const sf_row count = rows.end - rows.begin;
    if (files)
        printf("%s: %" PRId64 " row%s in %zu file%s\n", title, count, plural((uint64_t)count),
               files, plural(files));
}

/* Slurm's megabytes are 2²⁰ bytes. */
static void add_layout(sf_text_grid *grid, size_t ranks, size_t threads, double need)
{
    const double megabytes = ceil(headroom * need / 0x1p20 / 100) * 100;
    const bool large = megabytes > 10240;
    char *estimate = sf_format_bytes(need);
    sf_text_grid_add(grid, "%zu", ranks);
    sf_text_grid_add(grid, "%s", estimate);
    sf_text_grid_add(grid, "--nodes=%zu --ntasks-per-node=1 --cpus-per-task=%zu --mem=%.0f%s",
                     ranks, threads, large ? ceil(megabytes / 1024) : megabytes, large ? "G" : "M");
    free(estimate);
}

/* The groups are not known before the scan, so this is for several numbers of them. */
static void print_groups(sf_context context, const sf_plan *plan, size_t ranks)
{
    const sf_schema *schema = &context.table->schema;
    sf_strings keys = {0}, stages = {0};
    for (size_t k = 0; k < schema->key_count; k++)
        sf_strings_add(&keys, schema->columns[schema->first_key + k].name);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].is_grouped) sf_strings_add(&stages, plan->tasks[i].type->name);
    char *by = sf_strings_join(&keys, SIZE_MAX), *listed = sf_strings_join(&stages, SIZE_MAX);
    char *budget = sf_format_bytes(context.group_budget);
    sf_print_line("Groups: %s by %s. A first pass finds the groups, of which there may be %d.",
                  listed, by, SF_MAX_GROUPS);
    printf(
        "Every rank holds the keys. The ranks share the rest, of which each stage takes at most\n"
        "%s a rank ([groups] memory); past that, it reads the rows once for each part.\n\n",
        budget);

    sf_text_grid grid = sf_text_grid_create(2, 0);
    sf_text_grid_add_all(&grid, "groups, memory a rank");
    const size_t most = sf_min((size_t)context.table->rows[SF_INPUT].end, SF_MAX_GROUPS);
    for (size_t count = 100; context.presumed_groups < most; count *= 100) {
        context.presumed_groups = sf_min(count, most);
        char *estimate = sf_format_bytes(sf_budget_need(&context, plan, ranks));
        sf_text_grid_add(&grid, "%zu", context.presumed_groups);
        sf_text_grid_add(&grid, "%s", estimate);
        free(estimate);
    }
    sf_text_grid_print(&grid);
    putchar('\n');
    free(budget);
    free(listed);
    free(by);
    sf_strings_clear(&stages);
    sf_strings_clear(&keys);
}

static void print_memory(const sf_context *context, const sf_settings *settings, size_t ranks)
{
    const size_t threads = context->team->threads;
    sf_plan plan = sf_plan_create(settings, &context->table->schema);
    if (plan.grouped_count > 0) print_groups(*context, &plan, ranks);
    double need = sf_budget_need(context, &plan, ranks);
    char *estimate = sf_format_bytes(need);
    printf("Memory: about %s a rank, on %zu rank%s of %zu thread%s\n", estimate, ranks,
           plural(ranks), threads, plural(threads));
    free(estimate);
    if (sf_has_level_columns(&context->table->schema) && sf_settings_have_model(settings))
        puts("Levels and classes add to this; the job checks again once it has counted them");
    if (plan.grouped_count > 0)
        puts("Groups add to this, as above; the job checks again once it has found them");
    if (sf_schema_has_filter(&context->table->schema))
        puts("This is for all rows; those that [input] where leaves out will take no memory");

    sf_text_grid grid = sf_text_grid_create(3, 0);
    grid.ends_in_text = true;
    sf_text_grid_add_all(&grid, "ranks, memory a rank, sbatch options");
    for (;; ranks *= 2) {
        add_layout(&grid, ranks, threads, need);
        const double next = sf_budget_need(context, &plan, 2 * ranks);
        if (!(next < worthwhile * need)) break;
        need = next;
    }
    putchar('\n');
    sf_text_grid_print(&grid);
    sf_plan_clear(&plan);
}

static void explain_stages(const sf_context *context, const sf_settings *settings)
{
    sf_plan plan = sf_plan_create(settings, &context->table->schema);
    for (const sf_task *task = plan.tasks; task < plan.tasks + plan.count; task++) {
        if (!task->type->explain) continue;
        putchar('\n');
        task->type->explain(context, task->settings);
    }
    sf_plan_clear(&plan);
}

static void print_findings(sf_context context, const sf_settings *settings, sf_check_layout layout)
{
    const sf_table *table = context.table;
    sf_team planned = *context.team;
    planned.threads = layout.threads;
    context.team = &planned;
    print_columns(&table->schema);
    if (table->derivation) print_derived(table);
    explain_stages(&context, settings);
    if (settings->predictions)
        sf_print_line("The predictions for held-out rows go to %s", settings->predictions);
    putchar('\n');
    print_rows("Input", table->rows[SF_INPUT], table->input_count);
    print_rows("Validation", table->rows[SF_VALIDATION], table->paths.count - table->input_count);
    print_memory(&context, settings, layout.ranks);
}

sf_status sf_job_check(const sf_team *team, const sf_settings *settings, sf_check_layout layout,
                       sf_error *error)
{
    sf_context context = {.team = team, .has_validation = sf_settings_have_validation(settings)};
    sf_setup_table(team, settings, &context.table, error);
    if (!error->status) sf_setup_check_stages(&context, settings, error);
    if (!error->status) sf_setup_check_outputs(team, context.table, settings, error);
    if (!error->status) {
        sf_plan plan = sf_plan_create(settings, &context.table->schema);
        sf_budget_prepare(&context, settings, &plan);
        sf_plan_clear(&plan);
    }
    if (!error->status && team->rank == 0) print_findings(context, settings, layout);
    sf_table_close(context.table);
    return error->status;
}
