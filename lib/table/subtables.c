#include "table/subtables.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/bits.h"
#include "store/hdf.h"
#include "table/columns/times.h"
#include "table/source/search.h"
#include "table/source/subgroups.h"

sf_status sf_subtable_list_groups(const char *file, const char *pattern, sf_strings *groups,
                                  sf_error *error)
{
    if (!sf_path_is_glob(pattern)) {
        sf_strings_add(groups, pattern);
        return SF_OK;
    }
    sf_input_file opened;
    if (sf_input_file_open(file, &opened, error) == SF_OK) {
        if (!sf_subgroups_match(opened.id, pattern, groups, error) && groups->count == 0)
            sf_refuse_path(opened.id, pattern, error);
        sf_hdf_check_reads(error);
        sf_error_locate(error, "%s", file);
    }
    sf_input_file_close(&opened);
    return error->status;
}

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
            "with [input] features or exclude, or name a cube's [input] dimensions",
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

sf_row sf_subtable_length(const sf_schema *schema, const sf_source *source)
{
    return sf_source_find(source, first_stored(schema)->name)->dataset->row_count;
}

sf_status sf_subtable_open(const sf_table *table, const sf_subtable *subtable, sf_source **source,
                           sf_row *row_count, uint64_t *stamp, sf_error *error)
{
    sf_source_request request = table->request;
    request.path = subtable->group;
    request.dimensions = table->schema.dimensions;
    if (sf_source_open(table->paths.items[subtable->partition], &request, source, error))
        return error->status;
    if (measure(table, *source, row_count, stamp, error))
        return sf_subtable_blame(table, subtable, error);
    sf_times_convert(&table->schema, *source);
    return SF_OK;
}

static sf_status reopen(const sf_table *table, sf_subtable *subtable, sf_error *error)
{
    sf_row row_count = 0;
    uint64_t stamp = 0;
    sf_subtable_open(table, subtable, &subtable->source, &row_count, &stamp, error);
    if (!subtable->source) return error->status;
    if (!error->status && row_count == subtable->row_count && stamp == subtable->stamp)
        return SF_OK;
    sf_source_close(subtable->source);
    subtable->source = NULL;
    return error->status
               ? error->status
               : sf_partition_refuse_change(&table->partitions[subtable->partition], error);
}

sf_status sf_table_acquire(sf_table *table, size_t index, sf_error *error)
{
    sf_subtable *subtable = &table->subtables[index];
#pragma omp critical(hdf5)
    if (subtable->readers > 0 || reopen(table, subtable, error) == SF_OK) subtable->readers++;
    return error->status;
}

void sf_table_release(sf_table *table, size_t index)
{
    sf_subtable *subtable = &table->subtables[index];
#pragma omp critical(hdf5)
    if (--subtable->readers == 0) {
        sf_source_close(subtable->source);
        subtable->source = NULL;
    }
}
