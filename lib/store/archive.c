#include "store/archive.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/memory.h"
#include "store/files.h"
#include "store/hdf.h"

/* "\nshardfit xxh3 " + 16 hexadecimal digits + "\n". */
enum { SEAL_BYTES = 32, MAX_DEPTH = 8, IMAGE_STEP = 1 << 20 };

static const char *const content_names[] = {"", "results", "checkpoint", "predictions"};

const char *sf_content_name(sf_content content)
{
    return content_names[content];
}

static void make_seal(const void *image, size_t bytes, char seal[SEAL_BYTES + 1])
{
    snprintf(seal, SEAL_BYTES + 1, "\nshardfit xxh3 %016" PRIx64 "\n",
             (uint64_t)XXH3_64bits(image, bytes));
}

/* The texts of an array as cells of one width, the only kind that parallel HDF5 writes. */
static char *pack_texts(const sf_record *array, size_t *width)
{
    *width = 1;
    for (size_t i = 0; i < array->count; i++) *width = sf_max(*width, strlen(array->texts[i]));
    char *cells = sf_alloc(array->count, *width);
    for (size_t i = 0; i < array->count; i++) strncpy(cells + i * *width, array->texts[i], *width);
    return cells;
}

static hid_t number_type(sf_record_kind kind)
{
    return H5Tcopy(kind == SF_DOUBLES ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64);
}

static bool put_array(hid_t group, const sf_record *array, bool fixed_texts)
{
    size_t width = 0;
    char *cells = array->kind == SF_TEXTS && fixed_texts ? pack_texts(array, &width) : NULL;
    hsize_t shape[SF_MAX_RANK];
    for (size_t axis = 0; axis < array->rank; axis++) shape[axis] = array->shape[axis];
    const hid_t type = array->kind == SF_TEXTS ? sf_hdf_text_type(width) : number_type(array->kind);
    const hid_t space =
        array->rank ? H5Screate_simple((int)array->rank, shape, NULL) : H5Screate(H5S_SCALAR);
    const hid_t dataset =
        H5Dcreate2(group, array->name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool written = dataset >= 0 && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                            cells ? cells : array->data) >= 0;
    /* HDF5 holds small data back until the dataset is closed. */
    if (written)
        written = H5Dclose(dataset) >= 0;
    else
        sf_hdf_close(dataset);
    sf_hdf_close(space);
    sf_hdf_close(type);
    free(cells);
    return written;
}

static bool put_members(hid_t group, const sf_record *record, bool fixed_texts)
{
    bool written = group >= 0;
    for (size_t i = 0; written && i < record->count; i++) {
        const sf_record *member = record->members[i];
        if (member->kind == SF_GROUP) {
            const hid_t inner =
                H5Gcreate2(group, member->name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
            written = put_members(inner, member, fixed_texts);
            sf_hdf_close(inner);
        } else {
            written = put_array(group, member, fixed_texts);
        }
    }
    return written;
}

bool sf_archive_put(hid_t file, sf_content content, const sf_record *record)
{
    return sf_hdf_write_integer(file, "format_version", SF_FORMAT_VERSION) &&
           sf_hdf_write_text(file, "content", content_names[content]) &&
           put_members(file, record, content == SF_PREDICTIONS);
}

/* The file is built in memory, so that all I/O on it, and every failure of that, is in our hands.
 */
sf_status sf_archive_write(const char *path, sf_content content, const sf_record *record,
                           sf_error *error)
{
    sf_hdf_start();
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, IMAGE_STEP, false);
    /* HDF5 looks for a file of this name even so; a name under /dev/null cannot exist. */
    const hid_t file = H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    const bool built =
        file >= 0 && sf_archive_put(file, content, record) && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0;
    const ssize_t size = built ? H5Fget_file_image(file, NULL, 0) : -1;
    size_t bytes = size > 0 ? (size_t)size : 0;
    char *image = sf_alloc(bytes + SEAL_BYTES + 1, 1);
    if (size <= 0 || H5Fget_file_image(file, image, bytes) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot build %s", path);
    sf_hdf_close(file);
    sf_hdf_close(access);

    if (content == SF_CHECKPOINT) {
        make_seal(image, bytes, image + bytes);
        bytes += SEAL_BYTES;
    }
    if (!error->status) sf_file_write(path, image, bytes, error);
    free(image);
    return error->status;
}

static sf_content content_of(hid_t file)
{
    sf_strings names = {0};
    sf_content content = SF_FOREIGN;
    if (H5Aexists(file, "format_version") > 0 && sf_hdf_read_texts(file, "content", &names))
        for (sf_content c = SF_RESULTS; c <= SF_PREDICTIONS; c++)
            if (sf_strings_find(&names, content_names[c]) == 0) content = c;
    sf_strings_clear(&names);
    return content;
}

sf_status sf_archive_identify(const char *path, sf_content *content, sf_error *error)
{
    const hid_t file = sf_hdf_open(path, error);
    *content = file < 0 ? SF_FOREIGN : content_of(file);
    if (file >= 0 && sf_hdf_check_reads(error)) sf_error_locate(error, "%s", path);
    sf_hdf_close(file);
    return error->status;
}

sf_content sf_archive_content(const char *path)
{
    sf_content content;
    sf_archive_identify(path, &content, &(sf_error){0});
    return content;
}

static bool get_values(hid_t dataset, hid_t stored_type, sf_record *array)
{
    const hid_t type = array->kind == SF_TEXTS ? H5Tcopy(stored_type) : number_type(array->kind);
    const bool read = H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->data) >= 0;
    sf_hdf_close(type);
    for (size_t i = 0; array->kind == SF_TEXTS && i < array->count; i++) {
        char *text = read ? array->texts[i] : NULL;
        array->texts[i] = sf_text_copy(text ? text : "");
        H5free_memory(text);
    }
    return read;
}

/* Passes over datasets that no record could have held: users may add their own to a results file.
 */
static bool get_array(hid_t dataset, const char *name, sf_record *group, size_t image_bytes)
{
    const hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    const H5T_class_t class = H5Tget_class(type);
    const int rank = H5Sget_simple_extent_ndims(space);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    const bool suits =
        (class == H5T_FLOAT || class == H5T_INTEGER || H5Tis_variable_str(type) > 0) && rank >= 0 &&
        rank <= SF_MAX_RANK && (rank > 0 || count == 1) &&
        (size_t)count / 1024 <= image_bytes; /* even if h5repack compressed it */
    bool read = true;
    if (suits) {
        hsize_t extent[SF_MAX_RANK] = {0};
        H5Sget_simple_extent_dims(space, extent, NULL);
        const size_t shape[SF_MAX_RANK] = {extent[0], extent[1], extent[2]};
        const sf_record_kind kind = class == H5T_FLOAT     ? SF_DOUBLES
                                    : class == H5T_INTEGER ? SF_INTEGERS
                                                           : SF_TEXTS;
        read = get_values(dataset, type, sf_record_array(group, name, kind, (size_t)rank, shape));
    }
    sf_hdf_close(space);
    sf_hdf_close(type);
    return read;
}

static bool get_members(hid_t group, sf_record *record, size_t depth, size_t image_bytes)
{
    sf_strings names = {0};
    bool read = sf_hdf_list(group, &names);
    for (size_t i = 0; read && i < names.count; i++) {
        const char *name = names.items[i];
        const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
        const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
        if (kind == H5I_DATASET) read = get_array(object, name, record, image_bytes);
        if (kind == H5I_GROUP && depth < MAX_DEPTH)
            read = get_members(object, sf_record_group(record, name), depth + 1, image_bytes);
        sf_hdf_close(object);
    }
    sf_strings_clear(&names);
    return read;
}

static sf_status check_version(hid_t file, const char *path, sf_error *error)
{
    double *version;
    size_t count;
    if (!sf_hdf_read_numbers(file, "format_version", &version, &count))
        sf_fail(error, SF_INVALID, "%s has no format_version; it was edited or damaged", path);
    else if (*version != SF_FORMAT_VERSION)
        sf_fail(error, SF_INVALID,
                "%s is in format %g, and this shardfit reads format %d; use a newer shardfit", path,
                *version, SF_FORMAT_VERSION);
    free(version);
    return error->status;
}

static sf_status parse_image(const char *path, void *image, size_t bytes, sf_record *record,
                             sf_error *error)
{
    sf_hdf_start();
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, IMAGE_STEP, false);
    H5Pset_file_image(access, image, bytes);
    const hid_t file = H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access);
    sf_hdf_close(access);
    if (file < 0 || (!check_version(file, path, error) && !get_members(file, record, 0, bytes)))
        sf_hdf_fail(error, SF_INVALID, "cannot read %s", path);
    sf_hdf_close(file);
    return error->status;
}

/* Nothing reaches HDF5 from a checkpoint before its seal is checked, and a file of results is
 * recognised before it is read whole. A checkpoint whose seal is broken has no bytes. */
static sf_status load_image(const char *path, sf_content content, void **image, size_t *bytes,
                            sf_error *error)
{
    sf_content found;
    if (content != SF_CHECKPOINT && !sf_archive_identify(path, &found, error) && found != content)
        sf_fail(error, SF_INVALID, "%s is not a shardfit %s file", path, content_names[content]);
    if (error->status || sf_file_read(path, SIZE_MAX, image, bytes, error)) return error->status;
    if (content != SF_CHECKPOINT) return SF_OK;

    char seal[SEAL_BYTES + 1];
    if (*bytes > SEAL_BYTES) {
        *bytes -= SEAL_BYTES;
        make_seal(*image, *bytes, seal);
        if (memcmp((char *)*image + *bytes, seal, SEAL_BYTES) == 0) return SF_OK;
    }
    *bytes = 0;
    return SF_OK;
}

sf_status sf_archive_read(const sf_team *team, const char *path, sf_content content,
                          sf_record **record, sf_error *error)
{
    void *image = NULL;
    size_t bytes = 0;
    *record = sf_record_create();
    if (!team || team->rank == 0) load_image(path, content, &image, &bytes, error);
    if (team && sf_team_agree(team, error) == SF_OK) sf_team_broadcast_new(team, &image, &bytes);
    const bool damaged = content == SF_CHECKPOINT && bytes == 0;
    if (!error->status && !damaged) parse_image(path, image, bytes, *record, error);
    free(image);
    if (team) sf_team_agree(team, error);
    if (error->status || damaged) {
        sf_record_destroy(*record);
        *record = NULL;
    }
    return error->status;
}
