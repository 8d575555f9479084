#include "table/write/part_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "store/heap.h"

/* A reader loads a whole collection of texts to get one of them. */
enum { COLLECTION_BYTES = 1 << 16, COLLECTION_TEXTS = 2048 };

/* Smaller writes are left for the final sync, which joins them. */
enum { EAGER_BYTES = 1 << 15 };

struct sf_part_file {
    const sf_stored_table *table;
    char *name;
    hid_t id;
    int descriptor;
    uint64_t *addresses; /* of each dataset's cells */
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

static bool write_text_if_any(hid_t dataset, const char *name, const char *text)
{
    return !text || sf_hdf_write_text(dataset, name, text);
}

/* For a dataset whose cells have their place at once, and are left to us. HDF5 insists on filling
 * text of variable length if it is told never to fill. */
static hid_t create_layout(bool is_variable_text)
{
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    if (!is_variable_text) H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    return creation;
}

static bool is_variable_text(const sf_stored_dataset *dataset)
{
    return dataset->type == SF_STORED_TEXT && !dataset->width;
}

static bool create_dataset(sf_part_file *file, size_t d, uint64_t row_count)
{
    const sf_stored_dataset *dataset = &file->table->datasets[d];
    const hsize_t shape[] = {row_count, dataset->columns};
    const hid_t space = H5Screate_simple(dataset->columns ? 2 : 1, shape, NULL);
    const hid_t type = create_type(dataset), link = H5Pcreate(H5P_LINK_CREATE);
    const hid_t creation = create_layout(is_variable_text(dataset));
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    const hid_t id = H5Dcreate2(file->id, dataset->name, type, space, link, creation, H5P_DEFAULT);
    const bool created =
        id >= 0 && write_text_if_any(id, "units", dataset->units) &&
        write_text_if_any(id, "missing_words", dataset->missing_words) &&
        write_text_if_any(id, "kept_words", dataset->kept_words) &&
        (!dataset->has_fill || sf_hdf_write_integer(id, "_FillValue", SF_INTEGER_FILL));
    if (created) file->addresses[d] = H5Dget_offset(id);
    sf_hdf_close(id);
    sf_hdf_close(creation);
    sf_hdf_close(link);
    sf_hdf_close(type);
    sf_hdf_close(space);
    return created;
}

static sf_status fail_in_library(const sf_part_file *file, sf_error *error)
{
    return sf_hdf_fail(error, SF_FAILED, "cannot write %s", file->name);
}

static sf_status fail_in_system(const sf_part_file *file, sf_error *error)
{
    return sf_fail(error, SF_FAILED, "cannot write %s (%s)", file->name, strerror(errno));
}

sf_part_file *sf_part_file_create(const char *path, const char *name, const sf_stored_table *table,
                                  uint64_t row_count, sf_error *error)
{
    sf_part_file *file = sf_alloc(1, sizeof *file);
    *file = (sf_part_file){table, sf_text_copy(name), .descriptor = -1,
                           .addresses = sf_alloc(table->dataset_count, sizeof *file->addresses)};
    file->id = create_file(path);
    bool created = file->id >= 0;
    for (size_t d = 0; created && d < table->dataset_count; d++)
        created = create_dataset(file, d, row_count);
    hsize_t bytes = 0;
    if (!created || H5Fget_filesize(file->id, &bytes) < 0) {
        fail_in_library(file, error);
        return file;
    }
    file->descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (file->descriptor < 0) fail_in_system(file, error);
    /* A hint, which keeps the file in one run although it is written in many places. */
    (void)fallocate(file->descriptor, 0, 0, (off_t)bytes);
    return file;
}

static sf_status write_bytes(const sf_part_file *file, uint64_t address, const char *data,
                             size_t bytes, sf_error *error)
{
    for (size_t done = 0; done < bytes && !error->status;) {
        const ssize_t written =
            pwrite(file->descriptor, data + done, bytes - done, (off_t)(address + done));
        if (written < 0) fail_in_system(file, error);
        done += (size_t)written;
    }
    /* A hint too: the disk can work while the next rows are read. */
    if (bytes >= EAGER_BYTES)
        (void)sync_file_range(file->descriptor, (off_t)address, (off_t)bytes,
                              SYNC_FILE_RANGE_WRITE);
    return error->status;
}

/* Room that belongs to no name: a dataset that is kept although nothing links to it. */
static uint64_t reserve(const sf_part_file *file, size_t bytes, sf_error *error)
{
    haddr_t address = HADDR_UNDEF;
#pragma omp critical(hdf5)
    {
        const hid_t space = H5Screate_simple(1, &(hsize_t){bytes}, NULL);
        const hid_t creation = create_layout(false);
        const hid_t id = H5Dcreate_anon(file->id, H5T_NATIVE_UINT8, space, creation, H5P_DEFAULT);
        if (id >= 0 && H5Oincr_refcount(id) >= 0) address = H5Dget_offset(id);
        if (address == HADDR_UNDEF) fail_in_library(file, error);
        sf_hdf_close(id);
        sf_hdf_close(creation);
        sf_hdf_close(space);
    }
    return address;
}

typedef struct {
    double lengths[COLLECTION_TEXTS];
    size_t starts[COLLECTION_TEXTS];
} collection;

/* The first of `count` cells that make one collection. */
static sf_heap_texts gather_texts(const sf_stored_text *cells, size_t count, const char *texts,
                                  collection *space)
{
    size_t taken = 0;
    for (size_t bytes = 0; taken < sf_min(count, COLLECTION_TEXTS) && bytes < COLLECTION_BYTES;) {
        space->starts[taken] = cells[taken].start;
        space->lengths[taken] = cells[taken].length;
        bytes += cells[taken++].length;
    }
    return (sf_heap_texts){taken, space->lengths, texts ? texts : "", .starts = space->starts};
}

static sf_status put_variable_texts(const sf_part_file *file, uint64_t address,
                                    const sf_stored_text *cells, size_t count, const char *texts,
                                    sf_error *error)
{
    collection space;
    sf_heap_texts some;
    size_t bytes = 0;
    for (size_t done = 0; done < count; done += some.count)
        bytes += sf_heap_size(some = gather_texts(cells + done, count - done, texts, &space));
    const uint64_t heap_address = reserve(file, bytes, error);
    if (error->status) return error->status;

    char *heap = sf_alloc(bytes + count * SF_HEAP_REFERENCE_BYTES, 1), *references = heap + bytes;
    for (size_t done = 0, offset = 0; done < count; done += some.count) {
        some = gather_texts(cells + done, count - done, texts, &space);
        sf_heap_encode(some, (int64_t)(heap_address + offset), heap + offset,
                       references + done * SF_HEAP_REFERENCE_BYTES);
        offset += sf_heap_size(some);
    }
    write_bytes(file, heap_address, heap, bytes, error);
    write_bytes(file, address, references, count * SF_HEAP_REFERENCE_BYTES, error);
    free(heap);
    return error->status;
}

sf_status sf_part_file_put(sf_part_file *file, uint64_t place, sf_stored_rows rows, size_t first,
                           size_t count, sf_error *error)
{
    for (size_t d = 0; d < file->table->dataset_count && !error->status; d++) {
        const sf_stored_dataset *dataset = &file->table->datasets[d];
        const size_t size = sf_stored_row_bytes(dataset);
        const void *cells = (const char *)rows.cells[d] + first * size;
        if (is_variable_text(dataset))
            put_variable_texts(file, file->addresses[d] + place * SF_HEAP_REFERENCE_BYTES, cells,
                               count, rows.texts, error);
        else
            write_bytes(file, file->addresses[d] + place * size, cells, count * size, error);
    }
    return error->status;
}

sf_status sf_part_file_close(sf_part_file *file, sf_error *error)
{
    if (!file) return error->status;
#pragma omp critical(hdf5)
    if (file->id >= 0 && H5Fclose(file->id) < 0) fail_in_library(file, error);
    if (!error->status && fsync(file->descriptor) && errno != EINVAL) fail_in_system(file, error);
    if (file->descriptor >= 0 && close(file->descriptor)) fail_in_system(file, error);
    free(file->addresses);
    free(file->name);
    free(file);
    return error->status;
}
