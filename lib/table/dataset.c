#include "table/dataset.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/bits.h"
#include "core/memory.h"
#include "store/hdf.h"

static void obstruct(sf_dataset *dataset, char *reason)
{
    if (dataset->obstacle)
        free(reason);
    else
        dataset->obstacle = reason;
}

static void read_shape(sf_dataset *dataset)
{
    const hid_t space = H5Dget_space(dataset->id);
    hsize_t extent[H5S_MAX_RANK] = {0, 1};
    dataset->rank = H5Sget_simple_extent_dims(space, extent, NULL);
    sf_hdf_close(space);
    dataset->row_count = extent[0] > INT64_MAX ? INT64_MAX : (int64_t)extent[0];
    dataset->width = extent[1];
    if (dataset->rank < 1 || dataset->rank > 2)
        obstruct(dataset, sf_format("it has %d dimensions, not 1 or 2", dataset->rank));
    if (dataset->width > SF_MAX_COLUMNS)
        obstruct(dataset, sf_format("it has %zu columns, and the limit is %d; rows must be its "
                                    "first dimension",
                                    dataset->width, SF_MAX_COLUMNS));
}

/* Adds a member, and returns the new HDF5 type that reads it. */
static hid_t add_member(sf_dataset *dataset, hid_t stored, const char *name)
{
    dataset->members = sf_grow(dataset->members, dataset->member_count, sizeof *dataset->members);
    sf_member *member = &dataset->members[dataset->member_count++];
    *member = (sf_member){
        .name = name ? sf_text_copy(name) : NULL, .count = 1, .mask_offset = SF_NOT_FOUND};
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
    if (type < 0) member->obstacle = "its type is no integer, float, boolean, enum or string";
    return type;
}

/* The stored type itself if memory can hold it as it is; else the readable members, packed. */
static hid_t describe_compound(sf_dataset *dataset, hid_t stored)
{
    const hid_t packed = H5Tcreate(H5T_COMPOUND, 1);
    size_t size = 0;
    bool as_stored = true;
    for (unsigned i = 0; (int)i < H5Tget_nmembers(stored); i++) {
        char *name = sf_allocated(H5Tget_member_name(stored, i));
        const hid_t member = H5Tget_member_type(stored, i),
                    type = add_member(dataset, member, name);
        as_stored = as_stored && type >= 0 && H5Tequal(type, member) > 0 &&
                    dataset->members[i].cell.storage != SF_VARIABLE_TEXT;
        if (type >= 0) {
            dataset->members[i].offset = size;
            size += H5Tget_size(type);
            H5Tset_size(packed, size);
            H5Tinsert(packed, name, dataset->members[i].offset, type);
        }
        sf_hdf_close(type);
        sf_hdf_close(member);
        H5free_memory(name);
    }
    if (!as_stored) return packed;
    for (unsigned i = 0; i < dataset->member_count; i++)
        dataset->members[i].offset = H5Tget_member_offset(stored, i);
    sf_hdf_close(packed);
    return H5Tcopy(stored);
}

/* astropy writes the mask of the field NAME as the field NAME.mask. */
static void link_masks(sf_dataset *dataset)
{
    for (size_t m = 0; m < dataset->member_count; m++) {
        sf_member *mask = &dataset->members[m];
        const char *ending = strrchr(mask->name, '.');
        if (!ending || strcmp(ending, ".mask") != 0 || mask->cell.kind != SF_BOOLEAN ||
            mask->cell.size != 1)
            continue;
        const size_t length = (size_t)(ending - mask->name);
        for (size_t i = 0; i < dataset->member_count; i++) {
            sf_member *data = &dataset->members[i];
            if (strncmp(data->name, mask->name, length) != 0 || data->name[length] ||
                data->count != mask->count)
                continue;
            data->mask_offset = mask->offset;
            mask->is_mask = true;
        }
    }
}

static double read_factor(hid_t id, const char *name, double otherwise)
{
    double *numbers;
    size_t count;
    const double factor = sf_hdf_read_numbers(id, name, &numbers, &count) ? *numbers : otherwise;
    free(numbers);
    return factor;
}

/* The attributes by which netCDF and others mark missing values and pack numbers. */
static void read_conventions(sf_dataset *dataset)
{
    static const char *const fill_names[] = {"_FillValue", "missing_value"};
    for (size_t i = 0; i < SF_COUNT(fill_names); i++) {
        double *numbers;
        size_t count;
        if (sf_hdf_read_texts(dataset->id, fill_names[i], &dataset->fill_texts) ||
            !sf_hdf_read_numbers(dataset->id, fill_names[i], &numbers, &count))
            continue;
        dataset->fills = sf_resize(dataset->fills, dataset->fill_count + count, sizeof *numbers);
        memcpy(dataset->fills + dataset->fill_count, numbers, count * sizeof *numbers);
        dataset->fill_count += count;
        free(numbers);
    }
    for (size_t i = 0; i < dataset->fill_texts.count; i++) {
        dataset->fills = sf_resize(dataset->fills, dataset->fill_count + 1, sizeof(double));
        dataset->fill_count +=
            sf_parse_double(dataset->fill_texts.items[i], &dataset->fills[dataset->fill_count]);
    }
    dataset->scale = read_factor(dataset->id, "scale_factor", 1);
    dataset->shift = read_factor(dataset->id, "add_offset", 0);

    sf_strings flag = {0};
    sf_cell_type *cell = &dataset->members[0].cell;
    if (sf_hdf_read_texts(dataset->id, "_Unsigned", &flag) && flag.count &&
        strcasecmp(*flag.items, "true") == 0 && cell->storage < SF_INT64 &&
        cell->storage % 2 == 0) {
        cell->storage++;
        for (size_t i = 0; i < dataset->fill_count; i++)
            if (dataset->fills[i] < 0) dataset->fills[i] += (double)(INT64_C(1) << 8 * cell->size);
    }
    sf_strings_clear(&flag);
    if (H5Aexists(dataset->id, "MATLAB_class") > 0)
        obstruct(dataset, sf_text_copy("it is a MATLAB array, which is stored transposed"));
}

static void read_column_names(sf_dataset *dataset)
{
    if (dataset->rank != 2 || H5Aexists(dataset->id, "columns") <= 0) return;
    sf_strings *names = &dataset->column_names;
    if (sf_hdf_read_texts(dataset->id, "columns", names) && names->count == 1 &&
        dataset->width > 1) {
        const sf_strings listed = sf_strings_split(*names->items);
        sf_strings_clear(names);
        *names = listed;
    }
    if (names->count != dataset->width)
        obstruct(dataset, sf_format("its attribute 'columns' holds %zu names for %zu columns",
                                    names->count, dataset->width));
}

static void find_file(sf_dataset *dataset)
{
    int *descriptor = NULL;
    struct stat status;
    dataset->file = H5Iget_file_id(dataset->id);
    const hid_t access = H5Fget_access_plist(dataset->file);
    if (H5Pget_driver(access) == H5FD_SEC2 &&
        H5Fget_vfd_handle(dataset->file, access, (void **)&descriptor) >= 0 &&
        fstat(*descriptor, &status) == 0) {
        dataset->descriptor = *descriptor;
        dataset->stamp =
            sf_random(sf_random((uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec),
                      (uint64_t)status.st_mtim.tv_nsec);
    } else {
        obstruct(dataset, sf_text_copy("it is not in a plain file; unset HDF5_DRIVER"));
    }
    sf_hdf_close(access);
}

/* Returns whether the filters are gzip alone, or shuffle and then gzip. */
static bool check_filters(sf_dataset *dataset, hid_t properties)
{
    const int count = H5Pget_nfilters(properties);
    H5Z_filter_t last = H5Z_FILTER_NONE;
    for (unsigned i = 0; (int)i < count; i++) {
        char name[64] = "";
        last = H5Pget_filter2(properties, i, NULL, NULL, NULL, sizeof name - 1, name, NULL);
        if (i == 0) dataset->shuffled = last == H5Z_FILTER_SHUFFLE;
        if (H5Zfilter_avail(last) <= 0)
            obstruct(dataset, sf_format("it needs the HDF5 filter %d (%s), which is not installed; "
                                        "point HDF5_PLUGIN_PATH at it",
                                        last, name));
    }
    unsigned options = 0;
    H5Pget_chunk_opts(properties, &options);
    return last == H5Z_FILTER_DEFLATE && count == 1 + dataset->shuffled && options == 0;
}

static void choose_access(sf_dataset *dataset, bool as_stored)
{
    const hid_t properties = H5Dget_create_plist(dataset->id);
    const H5D_layout_t layout = H5Pget_layout(properties);
    dataset->access = SF_ACCESS_LIBRARY;
    if (layout == H5D_VIRTUAL || H5Pget_external_count(properties) > 0) {
        obstruct(dataset,
                 sf_text_copy("it is virtual, or stored in other files; copy it with h5repack"));
    } else if (layout == H5D_CHUNKED && H5Pget_nfilters(properties) > 0) {
        hsize_t chunk[H5S_MAX_RANK] = {1, 1};
        H5Pget_chunk(properties, H5S_MAX_RANK, chunk);
        dataset->chunk_rows = chunk[0];
        dataset->chunk_width = chunk[1];
        if (check_filters(dataset, properties) && as_stored) dataset->access = SF_ACCESS_CHUNKS;
    } else if (layout == H5D_CONTIGUOUS && as_stored && H5Dget_storage_size(dataset->id) > 0) {
        dataset->file_offset = H5Dget_offset(dataset->id);
        if (dataset->file_offset != HADDR_UNDEF) dataset->access = SF_ACCESS_DIRECT;
    }
    sf_hdf_close(properties);
}

sf_dataset sf_dataset_describe(hid_t id, const char *name)
{
    sf_dataset dataset = {.name = sf_text_copy(name), .id = id, .scale = 1};
    read_shape(&dataset);
    const hid_t stored = H5Dget_type(id);
    if (H5Tget_class(stored) == H5T_COMPOUND) {
        dataset.memory_type = describe_compound(&dataset, stored);
        link_masks(&dataset);
        if (dataset.rank == 2) obstruct(&dataset, sf_text_copy("it is a compound of 2 dimensions"));
    } else {
        dataset.memory_type = add_member(&dataset, stored, NULL);
    }

    bool as_stored = dataset.memory_type >= 0 && H5Tequal(dataset.memory_type, stored) > 0;
    for (size_t i = 0; i < dataset.member_count; i++)
        as_stored = as_stored && dataset.members[i].cell.storage != SF_VARIABLE_TEXT;
    dataset.element_bytes = dataset.memory_type < 0 ? 0 : H5Tget_size(dataset.memory_type);
    dataset.row_bytes = dataset.width * dataset.element_bytes;
    if (dataset.member_count) read_conventions(&dataset);
    read_column_names(&dataset);
    find_file(&dataset);
    choose_access(&dataset, as_stored);
    sf_hdf_close(stored);
    return dataset;
}

void sf_dataset_clear(sf_dataset *dataset)
{
    for (size_t i = 0; i < dataset->member_count; i++) {
        free(dataset->members[i].name);
        sf_cell_type_clear(&dataset->members[i].cell);
    }
    free(dataset->members);
    free(dataset->fills);
    free(dataset->obstacle);
    free(dataset->name);
    sf_strings_clear(&dataset->fill_texts);
    sf_strings_clear(&dataset->column_names);
    sf_hdf_close(dataset->memory_type);
    sf_hdf_close(dataset->id);
    sf_hdf_close(dataset->file);
}
