#include "table/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Results depend on these through rounding, and checkpoints through the numbers of blocks. */
enum { TILE_CELLS = 40 << 10, MIN_TILE_ROWS = 256, TILES_PER_BLOCK = 16, BLOCK_CELLS = 5 << 20 };

void sf_table_create_partitions(sf_table *table)
{
    table->partitions = sf_alloc(table->paths.count, sizeof *table->partitions);
    for (size_t i = 0; i < table->paths.count; i++)
        table->partitions[i].path = table->paths.items[i];
}

sf_status sf_table_number_rows(sf_table *table, const sf_partition_facts *facts, sf_error *error)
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

sf_status sf_partition_refuse_change(const sf_partition *partition, sf_error *error)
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
            sf_partition_refuse_change(partition, error);
    }
    return sf_team_agree(team, error);
}

sf_status sf_table_recall(sf_schema schema, sf_strings paths, const sf_partition_facts *facts,
                          sf_table **table, sf_error *error)
{
    *table = sf_alloc(1, sizeof **table);
    **table = (sf_table){.schema = schema, .paths = paths, .input_count = paths.count};
    sf_table_create_partitions(*table);
    return sf_table_number_rows(*table, facts, error);
}

void sf_table_close(sf_table *table)
{
    if (!table) return;
    if (table->derivation) table->derivation->destroy(table->derivation);
    sf_schema_clear(&table->schema);
    for (size_t i = 0; i < table->paths.count; i++) sf_strings_clear(&table->partitions[i].files);
    for (size_t i = 0; i < table->subtable_count; i++) free(table->subtables[i].group);
    free(table->subtables);
    sf_strings_clear(&table->request.names);
    sf_strings_clear(&table->request.patterns);
    sf_strings_clear(&table->request.excluded);
    sf_strings_clear(&table->paths);
    sf_strings_clear(&table->locations);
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

size_t sf_table_subtable_of(const sf_table *table, sf_row row)
{
    /* The last that starts at or before the row, which passes over the empty ones. */
    size_t low = 0, high = table->subtable_count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(table->subtables[middle].first_row <= row ? &low : &high) = middle;
    }
    return low;
}

char *sf_subtable_name(const sf_table *table, const sf_subtable *subtable)
{
    const char *file = table->paths.items[subtable->partition];
    const bool is_matched = strcmp(subtable->group, table->request.path) != 0;
    return is_matched ? sf_format("%s, group %s", file, subtable->group) : sf_text_copy(file);
}

sf_status sf_subtable_blame(const sf_table *table, const sf_subtable *subtable, sf_error *error)
{
    char *name = sf_subtable_name(table, subtable);
    sf_error_locate(error, "%s", name);
    free(name);
    return error->status;
}

sf_status sf_table_blame(const sf_table *table, size_t column, sf_row row, sf_error *error)
{
    const sf_subtable *subtable = &table->subtables[sf_table_subtable_of(table, row)];
    char *name = sf_subtable_name(table, subtable);
    sf_error_locate(error, "%s, column '%s', row %" PRId64 " (from 0)", name,
                    table->schema.columns[column].name, row - subtable->first_row);
    free(name);
    return error->status;
}
