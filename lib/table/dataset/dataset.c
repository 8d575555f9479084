#include "table/dataset/dataset.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/dictionary.h"
#include "core/memory.h"
#include "store/hdf.h"

void sf_dataset_obstruct(sf_dataset *dataset, const char *format, ...)
{
    if (dataset->obstacle) return;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&dataset->obstacle, format, arguments) < 0) sf_allocated(NULL);
    va_end(arguments);
}

static void read_shape(sf_dataset *dataset)
{
    const hid_t space = H5Dget_space(dataset->id);
    dataset->rank = dataset->stored_rank = H5Sget_simple_extent_dims(space, dataset->shape, NULL);
    sf_hdf_close(space);
    dataset->row_count = (int64_t)sf_min(dataset->shape[0], INT64_MAX);
    dataset->width = dataset->rank > 1 ? dataset->shape[1] : 1;
}

/* Of a dataset whose width or members have changed. A product that wraps is of a width or an
 * element that is refused by itself. */
static void measure_rows(sf_dataset *dataset)
{
    dataset->row_bytes = dataset->width * dataset->element_bytes;
    for (size_t i = 0; i < dataset->member_count; i++)
        dataset->members[i].column_count = dataset->width * dataset->members[i].count;
}

/* Adds a member, and returns the new HDF5 type that reads it. */
static hid_t add_member(sf_dataset *dataset, hid_t stored, const char *name)
{
    dataset->members = sf_grow(dataset->members, dataset->member_count, sizeof *dataset->members);
    sf_member *member = &dataset->members[dataset->member_count++];
    *member = (sf_member){.name = name ? sf_text_copy(name) : NULL,
                          .coding = sf_coding_plain(),
                          .count = 1,
                          .mask_offset = SF_NOT_FOUND};
    hid_t type;
    if (H5Tget_class(stored) == H5T_ARRAY) {
        hsize_t extent[H5S_MAX_RANK];
        const int rank = H5Tget_array_dims2(stored, extent);
        const hid_t stored_item = H5Tget_super(stored);
        const hid_t item = sf_cell_type_of(stored_item, &member->cell);
        type = item < 0 ? item : H5Tarray_create2(item, (unsigned)rank, extent);
        if (type >= 0) member->count = H5Tget_size(type) / member->cell.size;
        sf_hdf_close(item);
        sf_hdf_close(stored_item);
    } else {
        type = sf_cell_type_of(stored, &member->cell);
    }
    if (type < 0)
        member->obstacle =
            H5Tget_class(stored) == H5T_COMPOUND
                ? "it is a compound inside a compound, which is also how a complex field is stored"
                : "its type is no integer, float, boolean, enum or string";
    return type;
}

static size_t member_size(hid_t compound, size_t index)
{
    const hid_t type = H5Tget_member_type(compound, (unsigned)index);
    const size_t size = H5Tget_size(type);
    sf_hdf_close(type);
    return size;
}

/* HDF5 finds a member by its name, so of several with one name it can convert none; and if their
 * sizes differ, it gets the places of the others wrong. Returns [members], for the caller to free.
 */
static bool *find_namesakes(sf_dataset *dataset, hid_t compound)
{
    const size_t count = H5Tget_nmembers(compound) > 0 ? (size_t)H5Tget_nmembers(compound) : 0;
    bool *shared = sf_alloc(count, sizeof *shared);
    size_t *firsts = sf_alloc(count, sizeof *firsts);
    sf_dictionary names = {0};
    for (size_t i = 0; i < count; i++) {
        char *name = sf_allocated(H5Tget_member_name(compound, (unsigned)i));
        const size_t known = names.count, number = sf_dictionary_add(&names, sf_word_of_text(name));
        if (number == known) firsts[number] = i;
        const size_t first = firsts[number];
        shared[i] = shared[first] = first != i;
        if (shared[i] && member_size(compound, i) != member_size(compound, first))
            sf_dataset_obstruct(
                dataset,
                "it has fields of different sizes that are both named %.200s, which HDF5 misreads",
                name);
        H5free_memory(name);
    }
    sf_dictionary_clear(&names);
    free(firsts);
    return shared;
}

/* The stored type itself if memory can hold it as it is; else the readable members, packed. */
static hid_t describe_compound(sf_dataset *dataset, hid_t stored)
{
    const hid_t packed = H5Tcreate(H5T_COMPOUND, 1);
    size_t size = 0;
    bool as_stored = true, *shares_name = find_namesakes(dataset, stored);
    for (unsigned i = 0; (int)i < H5Tget_nmembers(stored); i++) {
        char *name = sf_allocated(H5Tget_member_name(stored, i));
        const hid_t member = H5Tget_member_type(stored, i),
                    type = add_member(dataset, member, name);
        if (shares_name[i]) dataset->members[i].obstacle = "several fields have that name";
        as_stored = as_stored && !dataset->members[i].obstacle && H5Tequal(type, member) > 0 &&
                    dataset->members[i].cell.storage != SF_VARIABLE_TEXT;
        if (!dataset->members[i].obstacle) {
            dataset->members[i].offset = size;
            size += H5Tget_size(type);
            H5Tset_size(packed, size);
            H5Tinsert(packed, name, dataset->members[i].offset, type);
        }
        sf_hdf_close(type);
        sf_hdf_close(member);
        H5free_memory(name);
    }
    free(shares_name);
    if (!as_stored) return packed;
    for (unsigned i = 0; i < dataset->member_count; i++)
        dataset->members[i].offset = H5Tget_member_offset(stored, i);
    sf_hdf_close(packed);
    return H5Tcopy(stored);
}

static void find_file(sf_dataset *dataset)
{
    dataset->file = H5Iget_file_id(dataset->id);
    dataset->open_file = sf_driver_file(dataset->file);
    if (!dataset->open_file) return;
    /* A link on the way may be turned to another dataset of the same file. */
    char path[PATH_MAX] = "";
    H5Iget_name(dataset->id, path, sizeof path);
    dataset->stamp =
        sf_random(sf_file_stamp(&dataset->open_file->status), sf_word_of_text(path).hash);
    H5Fget_name(dataset->id, path, sizeof path);
    sf_strings_add(&dataset->files, path);
}

/* SIZE_MAX if it is more. */
static size_t bytes_of(const sf_dataset *dataset, const hsize_t *extent)
{
    size_t bytes = dataset->stored_bytes;
    for (int d = 0; d < dataset->stored_rank; d++)
        if (__builtin_mul_overflow(bytes, extent[d], &bytes)) return SIZE_MAX;
    return bytes;
}

/* Returns whether threads can decode them. */
static bool describe_chunks(sf_dataset *dataset, hid_t properties)
{
    unsigned options = 0;
    const int rank = H5Pget_chunk(properties, H5S_MAX_RANK, dataset->chunk);
    H5Pget_chunk_opts(properties, &options);
    dataset->has_plain_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    dataset->is_filtered = H5Pget_nfilters(properties) > 0;
    if (dataset->is_filtered) {
        dataset->chunk_rows = dataset->chunk[0];
        dataset->chunk_width = rank > 1 ? dataset->chunk[1] : 1;
    }
    char *obstacle = sf_filters_obstacle(properties);
    if (obstacle) sf_dataset_obstruct(dataset, "%s", obstacle);
    free(obstacle);
    const size_t bytes = bytes_of(dataset, dataset->chunk);
    return sf_filters_describe(properties, &dataset->pipeline) && rank == dataset->stored_rank &&
           bytes > 0 && bytes <= UINT32_MAX;
}

/* Text of variable length cannot share one fill, and is missing instead. */
static void read_fill(sf_dataset *dataset, hid_t properties)
{
    H5D_fill_value_t state;
    if (dataset->memory_type < 0 || dataset->element_bytes > SF_MAX_ROW_BYTES ||
        H5Pfill_value_defined(properties, &state) < 0 || state != H5D_FILL_VALUE_USER_DEFINED)
        return;
    for (size_t i = 0; i < dataset->member_count; i++)
        if (dataset->members[i].cell.storage == SF_VARIABLE_TEXT) return;
    dataset->fill = sf_alloc(dataset->element_bytes, 1);
    H5Pget_fill_value(properties, dataset->memory_type, dataset->fill);
}

/* Returns whether threads can bring its elements into the memory type. */
static bool plan_conversion(sf_dataset *dataset, hid_t stored)
{
    if (dataset->memory_type < 0 || !dataset->open_file) return false;
    bool as_stored = H5Tequal(dataset->memory_type, stored) > 0;
    for (size_t i = 0; i < dataset->member_count; i++)
        as_stored = as_stored && dataset->members[i].cell.storage != SF_VARIABLE_TEXT;
    const bool known = as_stored || sf_conversion_plan(dataset->file, stored, dataset->memory_type,
                                                       &dataset->conversion);
    dataset->stored_bytes = as_stored ? dataset->element_bytes : dataset->conversion.stored_bytes;
    dataset->total_bytes = bytes_of(dataset, dataset->shape);
    return known;
}

static void choose_access(sf_dataset *dataset, hid_t stored)
{
    const hid_t properties = H5Dget_create_plist(dataset->id);
    const H5D_layout_t layout = H5Pget_layout(properties);
    const bool converts = plan_conversion(dataset, stored);
    read_fill(dataset, properties);
    dataset->access = SF_ACCESS_LIBRARY;
    if (H5Pget_external_count(properties) > 0) {
        sf_dataset_obstruct(dataset,
                            "it is stored in raw files outside HDF5; copy it with h5repack");
    } else if (layout == H5D_VIRTUAL) {
        dataset->is_virtual = true;
    } else if (layout == H5D_CHUNKED) {
        if (describe_chunks(dataset, properties) && converts) dataset->access = SF_ACCESS_CHUNKS;
    } else if (layout == H5D_CONTIGUOUS && converts && dataset->total_bytes > 0 &&
               H5Dget_storage_size(dataset->id) == dataset->total_bytes) {
        dataset->file_offset = H5Dget_offset(dataset->id);
        if (dataset->file_offset != HADDR_UNDEF) dataset->access = SF_ACCESS_DIRECT;
    }
    sf_hdf_close(properties);
}

sf_dataset sf_dataset_describe_storage(hid_t id, const char *name)
{
    sf_dataset dataset = {.name = sf_text_copy(name), .id = id};
    read_shape(&dataset);
    const hid_t stored = H5Dget_type(id);
    if (H5Tget_class(stored) == H5T_COMPOUND) {
        dataset.memory_type = describe_compound(&dataset, stored);
        if (dataset.rank == 2)
            sf_dataset_obstruct(
                &dataset,
                "it is a matrix of compounds, which is also how a complex matrix is stored");
    } else {
        dataset.memory_type = add_member(&dataset, stored, NULL);
    }

    dataset.element_bytes = dataset.memory_type < 0 ? 0 : H5Tget_size(dataset.memory_type);
    measure_rows(&dataset);
    find_file(&dataset);
    choose_access(&dataset, stored);
    sf_hdf_close(stored);
    return dataset;
}

sf_dataset sf_dataset_assemble(const char *name, int64_t row_count, size_t width, sf_cell_type cell,
                               const sf_assembler *assembler, void *state)
{
    const sf_member member = {
        .cell = cell, .coding = sf_coding_plain(), .count = 1, .mask_offset = SF_NOT_FOUND};
    sf_dataset dataset = {.name = sf_text_copy(name),
                          .rank = width == 1 ? 1 : 2,
                          .row_count = row_count,
                          .width = width,
                          .element_bytes = cell.size,
                          .members = sf_copy(&member, 1, sizeof member),
                          .member_count = 1,
                          .access = SF_ACCESS_LIBRARY,
                          .assembler = assembler,
                          .state = state};
    measure_rows(&dataset);
    return dataset;
}

void sf_dataset_clear(sf_dataset *dataset)
{
    for (size_t i = 0; i < dataset->member_count; i++) {
        free(dataset->members[i].name);
        sf_cell_type_clear(&dataset->members[i].cell);
        sf_coding_clear(&dataset->members[i].coding);
        sf_strings_clear(&dataset->members[i].column_names);
    }
    if (dataset->assembler) dataset->assembler->destroy(dataset->state);
    free(dataset->members);
    free(dataset->obstacle);
    free(dataset->name);
    free(dataset->fill);
    sf_conversion_clear(&dataset->conversion);
    sf_strings_clear(&dataset->files);
    sf_hdf_close(dataset->memory_type);
    sf_hdf_close(dataset->id);
    sf_hdf_close(dataset->file);
}

void sf_dataset_transpose(sf_dataset *dataset)
{
    if (dataset->assembler) sf_dataset_obstruct(dataset, "it is both virtual and transposed");
    const size_t width = (size_t)dataset->row_count, chunk_width = dataset->chunk_rows;
    dataset->row_count = (int64_t)sf_min(dataset->width, INT64_MAX);
    dataset->width = width;
    dataset->chunk_rows = dataset->chunk_width;
    dataset->chunk_width = chunk_width;
    dataset->transposed = !dataset->transposed;
    measure_rows(dataset);
}

sf_status sf_dataset_check(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    return dataset->assembler ? dataset->assembler->check(dataset, offset, error) : SF_OK;
}

void sf_dataset_box_of_rows(const sf_dataset *dataset, int64_t first, size_t count, sf_box *box)
{
    box->rank = dataset->rank;
    box->start[!dataset->transposed] = 0;
    box->count[!dataset->transposed] = dataset->width;
    box->start[dataset->transposed] = (hsize_t)first;
    box->count[dataset->transposed] = count;
}

sf_status sf_dataset_blame(const sf_dataset *dataset, int64_t row, sf_error *error)
{
    return sf_error_locate(error, "cannot read the dataset %s from row %" PRId64, dataset->name,
                           row);
}

sf_status sf_dataset_fetch_box(const sf_dataset *dataset, const sf_box *box, char *elements,
                               sf_error *error)
{
    assert(!dataset->is_virtual);
    /* HDF5 leaves the buffer as it is where a chunk was never written and has no fill value. */
    memset(elements, 0, sf_box_size(box) * dataset->element_bytes);
    const hid_t stored = H5Dget_space(dataset->id);
    const hid_t memory = H5Screate_simple(box->rank, box->count, NULL);
    errno = 0;
    if (!sf_box_select(box, stored) ||
        H5Dread(dataset->id, dataset->memory_type, memory, stored, H5P_DEFAULT, elements) < 0)
        sf_hdf_fail(error, errno == EIO ? SF_FAILED : SF_INVALID, "HDF5 fails on it");
    sf_hdf_close(memory);
    sf_hdf_close(stored);
    return error->status;
}

sf_status sf_dataset_fetch(const sf_dataset *dataset, int64_t first, size_t count, char *rows,
                           sf_error *error)
{
    memset(rows, 0, count * dataset->row_bytes);
    if (dataset->assembler) return dataset->assembler->fetch(dataset, first, count, rows, error);
    if (error->status) return error->status;
    sf_box box;
    sf_dataset_box_of_rows(dataset, first, count, &box);
    sf_dataset_fetch_box(dataset, &box, rows, error);
    return sf_dataset_blame(dataset, first, error);
}
