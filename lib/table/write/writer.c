#include "table/write/writer.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "runtime/signals.h"
#include "store/disk/claim.h"
#include "store/disk/drafts.h"
#include "store/disk/endings.h"
#include "store/disk/files.h"
#include "store/hdf.h"
#include "table/write/part_file.h"

enum { PARTITION_BYTES = 256 << 20 };

typedef struct {
    sf_part_file *file; /* while it is open */
    uint64_t written;   /* rows */
    bool is_broken;
} partition;

struct sf_writer {
    const sf_team *team;
    sf_stored_table table;
    char *folder, *draft;
    sf_claim *claim;       /* on rank 0 */
    partition *partitions; /* of all ranks */
    size_t first, end;     /* those of this rank */
};

static size_t partitions_by_size(const sf_stored_table *table)
{
    size_t row_bytes = 0;
    for (size_t d = 0; d < table->dataset_count; d++)
        row_bytes += sf_stored_row_bytes(&table->datasets[d]);
    const uint64_t rows_each = sf_max(PARTITION_BYTES / sf_max(row_bytes, 1), 1);
    return sf_min(sf_max((table->row_count + rows_each - 1) / rows_each, 1), SF_MAX_PARTITIONS);
}

/* The name that the draft will take: that of a link's target, and without a final slash. */
static char *final_name(const char *folder)
{
    char *name = sf_path_exists(folder) ? realpath(folder, NULL) : NULL;
    if (!name) name = sf_text_copy(folder);
    for (size_t end = strlen(name); end > 1 && name[end - 1] == '/';) name[--end] = '\0';
    return name;
}

sf_status sf_writer_check_folder(const char *folder, sf_error *error)
{
    if (!*folder) return sf_fail(error, SF_INVALID, "the name of the output folder is empty");
    sf_strings names = {0};
    if (sf_folder_list(folder, &names, error) == SF_OK && names.count > 0)
        sf_fail(error, SF_INVALID, "%s is not empty; remove it, or name a new folder", folder);
    sf_strings_clear(&names);
    /* The rename would leave the user's shell in a folder that no longer exists. */
    if (sf_paths_are_same(folder, "."))
        sf_fail(error, SF_INVALID, "%s is the working folder; name a new one", folder);
    return sf_ending_check(folder, SF_HDF5, error);
}

static sf_status create_draft(sf_writer *writer, const char *folder, sf_error *error)
{
    if (sf_writer_check_folder(folder, error)) return error->status;
    if (sf_claim_take(writer->folder, &writer->claim, error)) return error->status;
    sf_signals_catch();
    writer->draft = sf_draft_name(writer->folder);
    return sf_folder_create(writer->draft, error);
}

sf_writer *sf_writer_start(const sf_team *team, const char *folder, const sf_stored_table *table,
                           sf_error *error)
{
    sf_hdf_start();
    sf_writer *writer = sf_alloc(1, sizeof *writer);
    *writer = (sf_writer){team, *table, .folder = final_name(folder)};
    if (!table->partition_count) writer->table.partition_count = partitions_by_size(table);
    const size_t count = writer->table.partition_count;
    writer->partitions = sf_alloc(count, sizeof *writer->partitions);
    writer->first = (count * team->rank + team->size - 1) / team->size;
    writer->end = (count * (team->rank + 1) + team->size - 1) / team->size;
    if (team->rank == 0)
        create_draft(writer, folder, error);
    else
        sf_signals_catch();
    if (sf_team_agree(team, error)) {
        sf_writer_finish(writer, error);
        return NULL;
    }
    size_t bytes = writer->draft ? strlen(writer->draft) + 1 : 0;
    sf_team_broadcast_new(team, (void **)&writer->draft, &bytes);
    return writer;
}

/* The first partitions have one row more than the others. */
static uint64_t first_row_of(const sf_stored_table *table, size_t index)
{
    const size_t count = table->partition_count;
    return table->row_count / count * index + sf_min(index, table->row_count % count);
}

static size_t partition_of(const sf_stored_table *table, uint64_t row)
{
    const uint64_t each = table->row_count / table->partition_count;
    const uint64_t longer = table->row_count % table->partition_count;
    return row < longer * (each + 1) ? row / (each + 1) : (row - longer) / each;
}

static uint64_t rows_of(const sf_stored_table *table, size_t index)
{
    return first_row_of(table, index + 1) - first_row_of(table, index);
}

sf_range sf_writer_share(const sf_writer *writer)
{
    return (sf_range){(int64_t)first_row_of(&writer->table, writer->first),
                      (int64_t)first_row_of(&writer->table, writer->end)};
}

static sf_status check_signals(const sf_writer *writer, sf_error *error)
{
    if (!sf_signals_caught()) return error->status;
    return sf_fail(error, SF_FAILED, "stopped by %s; %s was not written",
                   sf_signal_name(sf_signals_caught()), writer->folder);
}

static void create_partition(sf_writer *writer, size_t index, sf_error *error)
{
    char *path = sf_format("%s/part-%05zu.h5", writer->draft, index);
    char *name = sf_format("%s/part-%05zu.h5", writer->folder, index);
    writer->partitions[index].file =
        sf_part_file_create(path, name, &writer->table, rows_of(&writer->table, index), error);
    writer->partitions[index].is_broken = error->status;
    free(name);
    free(path);
}

/* The thread that comes first creates the file, and the one that fills it closes it. If the first
 * fails, it alone reports that. */
static sf_status put_in_partition(sf_writer *writer, size_t index, uint64_t place,
                                  sf_stored_rows rows, size_t first, size_t count, sf_error *error)
{
    partition *part = &writer->partitions[index];
    if (check_signals(writer, error)) return error->status;
#pragma omp critical(hdf5)
    if (!part->file) create_partition(writer, index, error);
    if (part->is_broken) return error->status;
    if (count && sf_part_file_put(part->file, place, rows, first, count, error))
        return error->status;
    uint64_t written;
#pragma omp atomic capture seq_cst
    written = part->written += count;
    if (written < rows_of(&writer->table, index)) return SF_OK;
    sf_part_file_close(part->file, error);
    part->file = NULL;
    return error->status;
}

sf_status sf_writer_put(sf_writer *writer, uint64_t first_row, sf_stored_rows rows, sf_error *error)
{
    const sf_stored_table *table = &writer->table;
    const uint64_t end = sf_min(first_row + rows.count, first_row_of(table, writer->end));
    uint64_t row = sf_max(first_row, first_row_of(table, writer->first));
    while (row < end && !error->status) {
        const size_t index = partition_of(table, row);
        const size_t count = sf_min(end, first_row_of(table, index + 1)) - row;
        put_in_partition(writer, index, row - first_row_of(table, index), rows, row - first_row,
                         count, error);
        row += count;
    }
    return check_signals(writer, error);
}

/* With fewer rows than partitions, the last ones are empty. */
static void finish_partitions(sf_writer *writer, sf_error *error)
{
    for (size_t index = writer->first; index < writer->end; index++) {
        partition *part = &writer->partitions[index];
        if (!error->status && rows_of(&writer->table, index) == 0)
            put_in_partition(writer, index, 0, (sf_stored_rows){0}, 0, 0, error);
        assert(error->status || part->written == rows_of(&writer->table, index));
        sf_part_file_close(part->file, error);
    }
}

static void publish(const sf_writer *writer, sf_error *error)
{
    const sf_stored_table *table = &writer->table;
    /* The rename itself never replaces a folder that has been filled meanwhile. */
    if (!error->status && !sf_writer_check_folder(writer->folder, error) &&
        !sf_claim_publish(writer->claim, writer->draft, writer->folder, error))
        sf_log("wrote %" PRIu64 " row%s to %s in %zu partition%s", table->row_count,
               table->row_count == 1 ? "" : "s", writer->folder, table->partition_count,
               table->partition_count == 1 ? "" : "s");
    if (error->status && writer->draft) sf_claim_discard(writer->claim, writer->draft, error);
    sf_claim_release(writer->claim);
}

sf_status sf_writer_finish(sf_writer *writer, sf_error *error)
{
    if (!writer) return error->status;
    finish_partitions(writer, error);
    sf_team_agree(writer->team, error);
    if (writer->team->rank == 0) publish(writer, error);
    sf_team_agree(writer->team, error);
    free(writer->partitions);
    free(writer->draft);
    free(writer->folder);
    free(writer);
    return error->status;
}
