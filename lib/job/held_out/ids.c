#include "job/held_out/ids.h"

#include <stdlib.h>

#include "core/memory.h"
#include "rows/program.h"

/* The features are never read. With them, the same columns count as ids as in `predict`. A table
 * needs some column, so the target stands in for features that a model does not have. */
static sf_selection select_ids(const sf_table *job)
{
    sf_selection selection = {.path = job->selection->path,
                              .dimensions = job->schema.dimensions,
                              .id = job->selection->id,
                              .missing = job->selection->missing,
                              .definitions = job->selection->definitions,
                              .predicting = true};
    for (size_t c = 0; c < sf_max(job->schema.feature_count, 1); c++)
        sf_strings_add(&selection.features, job->schema.columns[c].name);
    return selection;
}

/* Both tables are written to one file, block by block. */
static sf_status take_blocks(sf_table *table, const sf_table *job, sf_section section,
                             sf_error *error)
{
    if (table->rows[SF_INPUT].end != job->rows[section].end - job->rows[section].begin)
        return sf_fail(error, SF_INVALID,
                       "the input changed while the job ran; run the job again once it is at rest");
    table->block_rows = job->block_rows;
    table->tile_rows = sf_min(table->tile_rows, job->tile_rows);
    const sf_block blocks = job->blocks[section].end - job->blocks[section].begin;
    const sf_row end = blocks * (sf_row)table->block_rows;
    table->blocks[SF_INPUT] = (sf_range){0, blocks};
    table->blocks[SF_VALIDATION] = (sf_range){blocks, blocks};
    table->rows[SF_VALIDATION] = (sf_range){end, end};
    return SF_OK;
}

sf_status sf_held_out_ids_open(sf_held_out_ids *self, const sf_team *team, const sf_table *job,
                               sf_section section, sf_error *error)
{
    *self = (sf_held_out_ids){.selection = select_ids(job)};
    const size_t first = section == SF_INPUT ? 0 : job->input_count,
                 end = section == SF_INPUT ? job->input_count : job->paths.count;
    const sf_strings paths = {job->paths.items + first, end - first};
    if (sf_rows_open(team, (sf_table_files){.files = &paths}, &self->selection, &self->table,
                     error))
        return error->status;
    if (take_blocks(self->table, job, section, error)) return error->status;
    const sf_schema *schema = &self->table->schema;
    self->wanted = sf_alloc(schema->count, sizeof *self->wanted);
    for (size_t c = 0; c < schema->count; c++) self->wanted[c] = schema->columns[c].is_copied;
    self->measurements = sf_measurements_create(self->table);
    return SF_OK;
}

void sf_held_out_ids_close(sf_held_out_ids *self)
{
    sf_measurements_free(&self->measurements);
    sf_table_close(self->table);
    sf_strings_clear(&self->selection.features);
    free(self->wanted);
}
