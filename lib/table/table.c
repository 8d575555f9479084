#include "table/table.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/log.h"
#include "core/memory.h"
#include "table/agreement.h"
#include "table/roles.h"
#include "table/survey.h"

/* Results depend on these through rounding, and checkpoints through the numbers of blocks. */
enum { TILE_CELLS = 40 << 10, MIN_TILE_ROWS = 256, TILES_PER_BLOCK = 16, BLOCK_CELLS = 5 << 20 };

static sf_status refuse_lengths(const sf_source *source, sf_error *error)
{
    sf_strings lengths = {0};
    for (size_t i = 0; i < source->dataset_count; i++) {
        const sf_dataset *dataset = &source->datasets[i];
        const bool like_last = i > 0 && dataset->row_count == dataset[-1].row_count;
        if (!dataset->obstacle && (lengths.count < 16 || !like_last))
            sf_strings_take(&lengths,
                            sf_format("%s has %" PRId64, dataset->name, dataset->row_count));
    }
    char *listed = sf_strings_join(&lengths, 32);
    sf_fail(error, SF_INVALID,
            "the datasets differ in their rows: %s; choose columns of one length "
            "with [input] features or exclude",
            listed);
    free(listed);
    sf_strings_clear(&lengths);
    return error->status;
}

/* Every schema has one. */
static const sf_column *first_stored(const sf_schema *schema)
{
    const sf_column *column = schema->columns;
    while (column->is_derived) column++;
    return column;
}

/* Finds the schema's stored columns in a partition, and gives their length and the partition's
 * stamp. */
static sf_status measure(const sf_table *table, const sf_source *source, sf_row *row_count,
                         uint64_t *stamp, sf_error *error)
{
    *stamp = 0;
    const sf_column *first = first_stored(&table->schema);
    for (size_t c = 0; c < sf_schema_first_formula(&table->schema); c++) {
        const sf_column *column = &table->schema.columns[c];
        if (column->is_derived) continue;
        const sf_field *field = sf_source_find(source, column->name);
        if (!field)
            return sf_fail(error, SF_INVALID, "it lacks the column '%s', which %s has",
                           column->name, *table->paths.items);
        if (field->obstacle)
            return sf_fail(error, SF_INVALID, "the column '%s' cannot be read: %s", column->name,
                           field->obstacle);
        if (column != first && field->dataset->row_count != *row_count)
            return refuse_lengths(source, error);
        *row_count = field->dataset->row_count;
        *stamp = sf_random(*stamp, field->dataset->stamp);
        const bool text = field->member->cell.kind == SF_TEXT;
        if (text != (column->kind == SF_TEXT) && *row_count > 0)
            return sf_fail(
                error, SF_INVALID,
                "the column '%s' is %s here, but %s in other partitions; make them agree "
                "(for CSV, with 'shardfit import --like')",
                column->name, text ? "text" : "numeric", text ? "numeric" : "text");
    }
    if (*row_count <= SF_MAX_ROWS) return SF_OK;
    return sf_fail(error, SF_INVALID, "it is over the limit of %" PRId64 " rows", SF_MAX_ROWS);
}

/* A column that the job would use, but that the first partition lacks, must not vanish in silence.
 */
static sf_status check_no_extras(const sf_table *table, const sf_source *source, sf_error *error)
{
    const sf_catalogue catalogue = {source, table->derivation};
    sf_schema own;
    sf_strings withheld = {0};
    if (!sf_roles_assign(&catalogue, table->selection, &own, &withheld, error) &&
        own.count > table->schema.count) {
        bool *known = sf_alloc(source->names.count, sizeof *known);
        for (size_t c = 0; c < table->schema.count; c++)
            if (!table->schema.columns[c].is_derived)
                known[sf_catalogue_find(&catalogue, table->schema.columns[c].name)] = true;
        for (size_t c = 0; c < own.count; c++)
            if (!own.columns[c].is_derived &&
                !known[sf_catalogue_find(&catalogue, own.columns[c].name)])
                sf_fail(error, SF_INVALID,
                        "it has a column '%s', which %s lacks; name the columns "
                        "to use under [input] features",
                        own.columns[c].name, *table->paths.items);
        free(known);
    }
    sf_strings_clear(&withheld);
    sf_schema_clear(&own);
    return error->status;
}

/* A model's definitions hold for whatever it scores, so there the stored column is merely hidden.
 */
static sf_status check_no_twins(const sf_table *table, const sf_source *source, sf_error *error)
{
    const sf_definitions *definitions = &table->selection->definitions;
    for (size_t d = 0; !table->selection->predicting && d < definitions->count; d++)
        if (sf_source_find(source, definitions->items[d].name))
            return sf_fail(error, SF_INVALID,
                           "it has a column '%s', which [columns] defines too; give the derived "
                           "column another name",
                           definitions->items[d].name);
    return SF_OK;
}

static sf_status check_cells(const sf_schema *schema, const sf_source *source, sf_error *error)
{
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        if (schema->columns[c].is_derived) continue;
        const sf_field *field = sf_source_find(source, schema->columns[c].name);
        if (sf_dataset_check(field->dataset, field->offset, error))
            return sf_error_locate(error, "the column '%s' cannot be read",
                                   schema->columns[c].name);
    }
    return SF_OK;
}

static void note_groups(const char *path, const sf_source *source)
{
    char *listed = sf_strings_join(&source->groups, 5);
    if (source->groups.count)
        sf_log("%s: groups inside the table are not read, so these are left out: %s", path, listed);
    free(listed);
}

static void note_validation_group(const sf_schema *schema)
{
    const sf_column *last = &schema->columns[schema->count - 1];
    if (!last->is_group || last->splits_as_in_format_1) return;
    for (size_t c = 0; c + 1 < schema->count; c++)
        if (strcmp(schema->columns[c].name, last->name) == 0) return;
    sf_log("'%s' is the [validation] group, and no feature unless [input] features names it",
           last->name);
}

static void note_withheld(const sf_strings *withheld)
{
    char *listed = sf_strings_join(withheld, 20);
    if (withheld->count)
        sf_log("these columns would give the target away, and are no features unless [input] "
               "features names them: %s",
               listed);
    free(listed);
}

static bool has_any_rows(const sf_source *source)
{
    for (size_t i = 0; i < source->dataset_count; i++)
        if (source->datasets[i].row_count > 0 || source->datasets[i].obstacle) return true;
    return false;
}

/* Returns whether the partition has rows. */
static bool try_schema(sf_table *table, const char *path, const sf_source *source, sf_error *error)
{
    sf_derivation *derivation = table->derivation;
    if (derivation && (source->names.count == 0 || !has_any_rows(source))) return false;
    if (derivation && derivation->outline(derivation, source, error)) return false;
    sf_strings withheld = {0};
    sf_schema_clear(&table->schema);
    sf_roles_assign(&(sf_catalogue){source, derivation}, table->selection, &table->schema,
                    &withheld, error);
    sf_error_locate(error, "%s", path);
    const bool has_rows =
        !error->status &&
        sf_source_find(source, first_stored(&table->schema)->name)->dataset->row_count > 0;
    if (has_rows) {
        note_groups(path, source);
        note_validation_group(&table->schema);
        note_withheld(&withheld);
    }
    sf_strings_clear(&withheld);
    return has_rows;
}

/* From the first partition. An empty one may have been saved with any types, so the first with rows
 * is preferred. */
static sf_status choose_schema(sf_table *table, sf_error *error)
{
    for (size_t i = 0; i < table->input_count; i++) {
        sf_source *source;
        const char *path = table->paths.items[i];
        if (sf_source_open(path, table->selection->path, &source, error)) return error->status;
        const bool has_rows = try_schema(table, path, source, error);
        sf_source_close(source);
        if (error->status || has_rows) return error->status;
    }
    return sf_fail(error, SF_INVALID, "the input has no rows: %s%s empty", *table->paths.items,
                   table->input_count > 1 ? " and all other partitions are" : " is");
}

/* Notes the files that the job reads of a partition, and their state. */
static void watch_files(const sf_schema *schema, const sf_source *source, sf_partition *partition,
                        sf_stamp *stamp)
{
    sf_dictionary files = {0};
    sf_dictionary_add(&files, sf_word_of_text(partition->path));
    const sf_dataset *last = NULL;
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++) {
        if (schema->columns[c].is_derived) continue;
        const sf_dataset *dataset = sf_source_find(source, schema->columns[c].name)->dataset;
        for (size_t i = 0; dataset != last && i < dataset->files.count; i++)
            sf_dictionary_add(&files, sf_word_of_text(dataset->files.items[i]));
        last = dataset;
    }
    for (size_t i = 0; i < files.count; i++)
        sf_strings_add(&partition->files, sf_dictionary_word(&files, i).bytes);
    sf_dictionary_clear(&files);
    sf_stamp_files(&partition->files, stamp);
}

static sf_status examine_partition(sf_table *table, sf_partition *partition,
                                   sf_partition_facts *facts, sf_column_survey *surveys,
                                   sf_agreement *agreement, sf_error *error)
{
    sf_source *source;
    if (sf_source_open(partition->path, table->selection->path, &source, error))
        return error->status;
    if (measure(table, source, &facts->rows, &facts->stamp.modified, error) == SF_OK) {
        watch_files(&table->schema, source, partition, &facts->stamp);
        if (check_no_twins(table, source, error) == SF_OK) check_no_extras(table, source, error);
    }
    if (!error->status && facts->rows > 0 && check_cells(&table->schema, source, error) == SF_OK) {
        const size_t window_bytes = sf_survey_partition(&table->schema, source, surveys);
        table->window_bytes = sf_max(table->window_bytes, window_bytes);
        sf_agreement_add(agreement, &table->schema, source, (size_t)(partition - table->partitions),
                         error);
    }
    sf_source_close(source);
    return sf_error_locate(error, "%s", partition->path);
}

/* Collective. `facts` is [partitions]. */
static sf_status examine_partitions(const sf_team *team, sf_table *table, sf_partition_facts *facts,
                                    sf_error *error)
{
    const size_t count = table->paths.count;
    sf_column_survey *surveys = sf_alloc(sf_schema_width(&table->schema), sizeof *surveys);
    sf_agreement agreement = {0};
    /* Consecutive shares, so that the lowest rank that fails names the first bad file. */
    for (size_t i = count * team->rank / team->size;
         !error->status && i < count * (team->rank + 1) / team->size; i++)
        examine_partition(table, &table->partitions[i], &facts[i], surveys, &agreement, error);
    if (sf_team_agree(team, error) == SF_OK) {
        sf_team_sum(team, (int64_t *)facts, count * sizeof *facts / sizeof(int64_t));
        sf_team_max(team, &table->window_bytes, 1);
        sf_survey_settle(team, surveys, &table->schema);
        sf_agreement_settle(team, &agreement, &table->paths, &table->schema, error);
    }
    sf_agreement_clear(&agreement);
    free(surveys);
    return error->status;
}

static void create_partitions(sf_table *table)
{
    table->partitions = sf_alloc(table->paths.count, sizeof *table->partitions);
    for (size_t i = 0; i < table->paths.count; i++)
        table->partitions[i].path = table->paths.items[i];
}

static sf_status number_rows(sf_table *table, const sf_partition_facts *facts, sf_error *error)
{
    table->tile_rows = SF_MAX_TILE_ROWS;
    while (table->tile_rows > MIN_TILE_ROWS && table->tile_rows * table->schema.count > TILE_CELLS)
        table->tile_rows /= 2;
    table->block_rows = sf_min(table->tile_rows * TILES_PER_BLOCK, SF_MAX_BLOCK_ROWS);
    while (table->block_rows > table->tile_rows &&
           table->block_rows * table->schema.count > BLOCK_CELLS)
        table->block_rows /= 2;

    const sf_row block_rows = (sf_row)table->block_rows;
    const size_t ends[SF_SECTION_COUNT] = {table->input_count, table->paths.count};
    sf_block block = 0;
    for (size_t section = 0, i = 0; section < SF_SECTION_COUNT; section++) {
        sf_range rows = {block * block_rows, block * block_rows};
        for (; i < ends[section] && rows.end <= SF_MAX_ROWS; rows.end += facts[i++].rows) {
            table->partitions[i].first_row = rows.end;
            table->partitions[i].row_count = facts[i].rows;
            table->partitions[i].stamp = facts[i].stamp;
        }
        if (rows.end > SF_MAX_ROWS)
            return sf_fail(error, SF_INVALID, "the table is over the limit of %" PRId64 " rows",
                           SF_MAX_ROWS);
        table->rows[section] = rows;
        table->blocks[section] = (sf_range){block, (rows.end + block_rows - 1) / block_rows};
        block = table->blocks[section].end;
    }
    return SF_OK;
}

sf_status sf_table_open(const sf_team *team, sf_table_files files, const sf_selection *selection,
                        sf_table **table, sf_error *error)
{
    assert(!sf_selection_has_expressions(selection));
    return sf_table_open_derived(team, files, selection, NULL, table, error);
}

sf_status sf_table_open_derived(const sf_team *team, sf_table_files files,
                                const sf_selection *selection, sf_derivation *derivation,
                                sf_table **table, sf_error *error)
{
    sf_table *opened = sf_alloc(1, sizeof *opened);
    opened->selection = selection;
    opened->derivation = derivation;
    sf_table_list_files(team, files, !selection->predicting, &opened->paths, &opened->input_count,
                        error);
    if (!error->status) choose_schema(opened, error);
    create_partitions(opened);
    sf_partition_facts *facts = sf_alloc(opened->paths.count, sizeof *facts);
    if (!sf_team_agree(team, error) && !examine_partitions(team, opened, facts, error))
        number_rows(opened, facts, error);
    free(facts);
    if (error->status) sf_table_close(opened);
    *table = error->status ? NULL : opened;
    return error->status;
}

static sf_status refuse_change(const sf_partition *partition, sf_error *error)
{
    sf_fail(error, SF_INVALID,
            "it changed while the job ran; run the job again once it is at rest");
    return sf_error_locate(error, "%s", partition->path);
}

sf_status sf_table_verify(const sf_team *team, const sf_table *table, sf_error *error)
{
    for (size_t i = 0; !error->status && i < table->paths.count; i++) {
        const sf_partition *partition = &table->partitions[i];
        if (partition->files.count &&
            sf_files_revision(&partition->files) != partition->stamp.revision)
            refuse_change(partition, error);
    }
    return sf_team_agree(team, error);
}

sf_status sf_table_recall(sf_schema schema, sf_strings paths, const sf_partition_facts *facts,
                          sf_table **table, sf_error *error)
{
    *table = sf_alloc(1, sizeof **table);
    **table = (sf_table){.schema = schema, .paths = paths, .input_count = paths.count};
    create_partitions(*table);
    return number_rows(*table, facts, error);
}

void sf_table_close(sf_table *table)
{
    if (!table) return;
    if (table->derivation) table->derivation->destroy(table->derivation);
    sf_schema_clear(&table->schema);
    for (size_t i = 0; i < table->paths.count; i++) sf_strings_clear(&table->partitions[i].files);
    sf_strings_clear(&table->paths);
    free(table->partitions);
    free(table);
}

sf_range sf_table_block_rows(const sf_table *table, sf_block block)
{
    const sf_row end =
        table->rows[block < table->blocks[SF_INPUT].end ? SF_INPUT : SF_VALIDATION].end;
    const sf_row first = block * (sf_row)table->block_rows,
                 full = first + (sf_row)table->block_rows;
    return (sf_range){first, full < end ? full : end};
}

size_t sf_table_partition_of(const sf_table *table, sf_row row)
{
    /* The last that starts at or before the row, which passes over the empty ones. */
    size_t low = 0, high = table->paths.count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(table->partitions[middle].first_row <= row ? &low : &high) = middle;
    }
    return low;
}

sf_status sf_table_blame(const sf_table *table, size_t column, sf_row row, sf_error *error)
{
    const sf_partition *partition = &table->partitions[sf_table_partition_of(table, row)];
    return sf_error_locate(error, "%s, column '%s', row %" PRId64 " (from 0)", partition->path,
                           table->schema.columns[column].name, row - partition->first_row);
}

static sf_status reopen(const sf_table *table, sf_partition *partition, sf_error *error)
{
    sf_row row_count = 0;
    uint64_t stamp;
    if (sf_source_open(partition->path, table->selection->path, &partition->source, error))
        return error->status;
    if (!measure(table, partition->source, &row_count, &stamp, error) &&
        row_count == partition->row_count && stamp == partition->stamp.modified)
        return SF_OK;
    sf_source_close(partition->source);
    partition->source = NULL;
    return refuse_change(partition, error);
}

sf_status sf_table_acquire(sf_table *table, size_t index, sf_error *error)
{
    sf_partition *partition = &table->partitions[index];
#pragma omp critical(hdf5)
    if (partition->readers > 0 || reopen(table, partition, error) == SF_OK) partition->readers++;
    return error->status;
}

void sf_table_release(sf_table *table, size_t index)
{
    sf_partition *partition = &table->partitions[index];
#pragma omp critical(hdf5)
    if (--partition->readers == 0) {
        sf_source_close(partition->source);
        partition->source = NULL;
    }
}
