#include "table/write/writer.h"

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

enum { PARTITION_BYTES = 256 << 20 };

struct sf_writer {
    sf_stored_table table;
    char *folder, *draft;
    sf_claim *claim;
    size_t started;             /* partitions, the open one included */
    uint64_t written, capacity; /* rows of the open partition */
    hid_t file, *datasets, *types;
};

static hid_t create_type(const sf_stored_dataset *dataset)
{
    switch (dataset->type) {
    case SF_STORED_INT64: return H5Tcopy(H5T_NATIVE_INT64);
    case SF_STORED_FLOAT64: return H5Tcopy(H5T_NATIVE_DOUBLE);
    case SF_STORED_FLOAT32: return H5Tcopy(H5T_NATIVE_FLOAT);
    case SF_STORED_BOOLEAN: return sf_hdf_boolean_type();
    default: return sf_hdf_text_type(dataset->width);
    }
}

size_t sf_stored_row_bytes(const sf_stored_dataset *dataset)
{
    static const size_t sizes[] = {[SF_STORED_INT64] = sizeof(int64_t),
                                   [SF_STORED_FLOAT64] = sizeof(double),
                                   [SF_STORED_FLOAT32] = sizeof(float),
                                   [SF_STORED_BOOLEAN] = sizeof(int8_t),
                                   [SF_STORED_TEXT] = sizeof(char *)};
    return (dataset->width ? dataset->width : sizes[dataset->type]) * sf_max(dataset->columns, 1);
}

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

static sf_status create_draft(sf_writer *writer, sf_error *error)
{
    if (sf_claim_take(writer->folder, &writer->claim, error)) return error->status;
    sf_signals_catch();
    writer->draft = sf_draft_name(writer->folder);
    return sf_folder_create(writer->draft, error);
}

sf_writer *sf_writer_start(const char *folder, const sf_stored_table *table, sf_error *error)
{
    if (sf_writer_check_folder(folder, error)) return NULL;
    sf_hdf_start();
    sf_writer *writer = sf_alloc(1, sizeof *writer);
    writer->table = *table;
    if (!table->partition_count) writer->table.partition_count = partitions_by_size(table);
    writer->folder = final_name(folder);
    writer->datasets = sf_alloc(table->dataset_count, sizeof *writer->datasets);
    writer->types = sf_alloc(table->dataset_count, sizeof *writer->types);
    for (size_t d = 0; d < table->dataset_count; d++)
        writer->types[d] = create_type(&table->datasets[d]);
    if (create_draft(writer, error) == SF_OK) return writer;
    sf_writer_finish(writer, error);
    return NULL;
}

static char *partition_path(const sf_writer *writer, size_t index)
{
    return sf_format("%s/part-%05zu.h5", writer->draft, index);
}

static sf_status fail_to_write(const sf_writer *writer, sf_error *error)
{
    return sf_hdf_fail(error, SF_FAILED, "cannot write %s/part-%05zu.h5", writer->folder,
                       writer->started - 1);
}

static sf_status check_signals(const sf_writer *writer, sf_error *error)
{
    if (!sf_signals_caught()) return SF_OK;
    return sf_fail(error, SF_FAILED, "stopped by %s; %s was not written",
                   sf_signal_name(sf_signals_caught()), writer->folder);
}

static hid_t create_file(const char *path)
{
    const hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(creation, false);
    /* A sieve buffer for each of thousands of datasets costs memory, and delays write errors. */
    H5Pset_sieve_buf_size(access, 0);
    const hid_t file = H5Fcreate(path, H5F_ACC_EXCL, creation, access);
    sf_hdf_close(creation);
    sf_hdf_close(access);
    return file;
}

static hid_t create_space(const sf_stored_dataset *dataset, uint64_t row_count)
{
    const hsize_t shape[] = {row_count, dataset->columns};
    return H5Screate_simple(dataset->columns ? 2 : 1, shape, NULL);
}

static bool write_text_if_any(hid_t dataset, const char *name, const char *text)
{
    return !text || sf_hdf_write_text(dataset, name, text);
}

static bool create_dataset(sf_writer *writer, size_t d)
{
    const sf_stored_dataset *dataset = &writer->table.datasets[d];
    const hid_t space = create_space(dataset, writer->capacity);
    const hid_t link = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    H5Pset_obj_track_times(creation, false);
    const hid_t id = H5Dcreate2(writer->file, dataset->name, writer->types[d], space, link,
                                creation, H5P_DEFAULT);
    writer->datasets[d] = id;
    sf_hdf_close(creation);
    sf_hdf_close(link);
    sf_hdf_close(space);
    return id >= 0 && write_text_if_any(id, "units", dataset->units) &&
           write_text_if_any(id, "missing_words", dataset->missing_words) &&
           write_text_if_any(id, "kept_words", dataset->kept_words) &&
           (!dataset->has_fill || sf_hdf_write_integer(id, "_FillValue", SF_INTEGER_FILL));
}

static sf_status close_partition(sf_writer *writer, sf_error *error)
{
    if (writer->file <= 0) return error->status;
    for (size_t d = 0; d < writer->table.dataset_count; d++) {
        if (writer->datasets[d] > 0 && H5Dclose(writer->datasets[d]) < 0)
            fail_to_write(writer, error);
        writer->datasets[d] = H5I_INVALID_HID;
    }
    if (H5Fclose(writer->file) < 0) fail_to_write(writer, error);
    writer->file = H5I_INVALID_HID;
    char *path = partition_path(writer, writer->started - 1);
    if (!error->status) sf_path_sync(path, error);
    free(path);
    return error->status;
}

static sf_status next_partition(sf_writer *writer, sf_error *error)
{
    if (close_partition(writer, error) || check_signals(writer, error)) return error->status;
    const sf_stored_table *table = &writer->table;
    const size_t index = writer->started++, count = table->partition_count;
    writer->capacity = table->row_count / count + (index < table->row_count % count);
    writer->written = 0;

    char *path = partition_path(writer, index);
    writer->file = create_file(path);
    free(path);
    bool created = writer->file >= 0;
    for (size_t d = 0; created && d < table->dataset_count; d++)
        created = create_dataset(writer, d);
    return created ? SF_OK : fail_to_write(writer, error);
}

static bool write_rows(const sf_writer *writer, size_t d, const void *cells, size_t row_count)
{
    const sf_stored_dataset *dataset = &writer->table.datasets[d];
    const hid_t memory = create_space(dataset, row_count);
    const hid_t space = create_space(dataset, writer->capacity);
    const hsize_t start[] = {writer->written, 0}, shape[] = {row_count, dataset->columns};
    const bool written =
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0 &&
        H5Dwrite(writer->datasets[d], writer->types[d], memory, space, H5P_DEFAULT, cells) >= 0;
    sf_hdf_close(space);
    sf_hdf_close(memory);
    return written;
}

sf_status sf_writer_append(sf_writer *writer, void *const cells[], size_t row_count,
                           sf_error *error)
{
    const sf_stored_table *table = &writer->table;
    for (size_t done = 0; done < row_count;) {
        if (writer->written == writer->capacity && next_partition(writer, error))
            return error->status;
        const size_t count = sf_min(row_count - done, writer->capacity - writer->written);
        for (size_t d = 0; d < table->dataset_count; d++) {
            const size_t offset = done * sf_stored_row_bytes(&table->datasets[d]);
            if (!write_rows(writer, d, (const char *)cells[d] + offset, count))
                return fail_to_write(writer, error);
        }
        writer->written += count;
        done += count;
    }
    return check_signals(writer, error);
}

sf_status sf_writer_finish(sf_writer *writer, sf_error *error)
{
    if (!writer) return error->status;
    const sf_stored_table *table = &writer->table;
    /* With fewer rows than partitions, the last ones are empty. */
    while (!error->status && writer->started < table->partition_count)
        next_partition(writer, error);
    /* The rename itself never replaces a folder that has been filled meanwhile. */
    if (!close_partition(writer, error) && !sf_writer_check_folder(writer->folder, error) &&
        !sf_claim_publish(writer->claim, writer->draft, writer->folder, error))
        sf_log("wrote %" PRIu64 " row%s to %s in %zu partition%s", table->row_count,
               table->row_count == 1 ? "" : "s", writer->folder, table->partition_count,
               table->partition_count == 1 ? "" : "s");
    if (error->status && writer->draft) sf_claim_discard(writer->claim, writer->draft, error);
    sf_claim_release(writer->claim);

    for (size_t d = 0; d < table->dataset_count; d++) sf_hdf_close(writer->types[d]);
    free(writer->types);
    free(writer->datasets);
    free(writer->draft);
    free(writer->folder);
    free(writer);
    return error->status;
}
