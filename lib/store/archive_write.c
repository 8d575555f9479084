#include "store/archive.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/additions.h"
#include "store/bulk_write.h"
#include "store/contents.h"
#include "store/disk/drafts.h"
#include "store/disk/files.h"
#include "store/hdf.h"
#include "store/seal.h"

enum { IMAGE_STEP = 1 << 20, MOST_CACHED_ELEMENTS = 1 << 25 };

/* Large arrays go straight to the file, and not through an image that would copy them twice. That
 * takes six more calls, which a slow file system repays only for an array of the first size. Once
 * they are made, those of the second size go the same way. */
enum { LARGE_ELEMENTS = 1 << 21, MIDDLING_ELEMENTS = 1 << 15 };

/* HDF5 clears its buffer for converting texts at each write, and by default that is 1 MB. */
enum { CONVERSION_BYTES = 32 << 10 };

/* The texts of an array as cells of one width. */
static char *pack_texts(const sf_record *array, size_t *width)
{
    *width = 1;
    for (size_t i = 0; i < array->count; i++) *width = sf_max(*width, strlen(array->texts[i]));
    char *cells = sf_alloc(array->count, *width);
    for (size_t i = 0; i < array->count; i++) strncpy(cells + i * *width, array->texts[i], *width);
    return cells;
}

static hid_t space_of(const sf_record *array)
{
    hsize_t shape[SF_MAX_RANK];
    for (size_t axis = 0; axis < array->rank; axis++) shape[axis] = array->shape[axis];
    return array->rank ? H5Screate_simple((int)array->rank, shape, NULL) : H5Screate(H5S_SCALAR);
}

static bool put_array(hid_t group, const sf_record *array, bool fixed_texts)
{
    size_t width = 0;
    char *cells = array->kind == SF_TEXTS && fixed_texts ? pack_texts(array, &width) : NULL;
    const hid_t type = array->kind == SF_TEXTS ? sf_hdf_text_type(width)
                                               : sf_hdf_number_type(array->kind == SF_DOUBLES);
    const hid_t space = space_of(array);
    const hid_t dataset =
        H5Dcreate2(group, array->name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_buffer(transfer, sf_max(CONVERSION_BYTES, width), NULL, NULL);
    bool written = dataset >= 0 && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, transfer,
                                            cells ? cells : array->data) >= 0;
    /* HDF5 holds small data back until the dataset is closed. */
    if (written)
        written = H5Dclose(dataset) >= 0;
    else
        sf_hdf_close(dataset);
    sf_hdf_close(transfer);
    sf_hdf_close(space);
    sf_hdf_close(type);
    free(cells);
    return written;
}

static bool is_ordinary(const sf_record *member)
{
    return member->kind != SF_GROUP && member->kind != SF_BULK;
}

/* Leaves out the arrays of over `most` elements. */
static bool put_members(hid_t group, const sf_record *record, size_t most, bool fixed_texts)
{
    bool written = group >= 0;
    for (size_t i = 0; written && i < record->count; i++) {
        const sf_record *member = record->members[i];
        if (member->kind == SF_GROUP) {
            const hid_t inner =
                H5Gcreate2(group, member->name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
            written = put_members(inner, member, most, fixed_texts);
            sf_hdf_close(inner);
        } else if (is_ordinary(member) && sf_record_is_stored(member) && member->count <= most) {
            written = put_array(group, member, fixed_texts);
        }
    }
    return written;
}

/* In texts of fixed length, which no reader takes for part of a record. */
static bool put_contents(hid_t file, const sf_record *record)
{
    sf_strings paths = sf_contents_list(record);
    const sf_record list = {.name = (char[]){SF_CONTENTS_PATH},
                            .kind = SF_TEXTS,
                            .count = paths.count,
                            .rank = 1,
                            .shape = {paths.count},
                            .texts = paths.items};
    const bool written = put_array(file, &list, true);
    sf_strings_clear(&paths);
    return written;
}

static bool put_record(hid_t file, sf_content content, const sf_record *record, size_t most,
                       bool fixed_texts)
{
    return sf_hdf_write_integer(file, "format_version", SF_FORMAT_VERSION) &&
           sf_hdf_write_text(file, "content", sf_content_name(content)) &&
           put_members(file, record, most, fixed_texts) &&
           (content != SF_RESULTS || put_contents(file, record));
}

bool sf_archive_put(hid_t file, sf_content content, const sf_record *record, bool fixed_texts)
{
    return put_record(file, content, record, SIZE_MAX, fixed_texts);
}

/* The arrays of up to `most` elements are built in memory, and reach the disk in one write of our
 * own. */
static sf_status write_image(const char *draft, sf_content content, const sf_record *record,
                             size_t most, sf_error *error)
{
    sf_hdf_start();
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, IMAGE_STEP, false);
    /* HDF5 looks for a file of this name even so; a name under /dev/null cannot exist. */
    const hid_t file = H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    const bool built = file >= 0 && put_record(file, content, record, most, false) &&
                       H5Fflush(file, H5F_SCOPE_LOCAL) >= 0;
    const ssize_t size = built ? H5Fget_file_image(file, NULL, 0) : -1;
    const size_t bytes = size > 0 ? (size_t)size : 0;
    char *image = sf_alloc_dense(bytes, 1);
    if (size <= 0 || H5Fget_file_image(file, image, bytes) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot build %s", draft);
    sf_hdf_close(file);
    sf_hdf_close(access);
    if (!error->status) sf_file_write(draft, false, image, bytes, error);
    free(image);
    return error->status;
}

/* The arrays that may be added to the draft after the image. */
typedef struct {
    sf_record *arrays; /* named by their paths */
    size_t count;
    bool are_needed; /* some are large or bulk */
} later_arrays;

static void list_later(later_arrays *later, const char *path, const sf_record *group)
{
    for (size_t i = 0; i < group->count; i++) {
        sf_record member = *group->members[i];
        member.name = sf_format("%s/%s", path, member.name);
        if (member.kind == SF_GROUP) list_later(later, member.name, &member);
        if (member.kind == SF_BULK || (is_ordinary(&member) && member.count > MIDDLING_ELEMENTS)) {
            later->are_needed |= member.kind == SF_BULK || member.count > LARGE_ELEMENTS;
            later->arrays = sf_grow(later->arrays, later->count, sizeof member);
            later->arrays[later->count++] = member;
        } else {
            free(member.name);
        }
    }
}

/* Makes a dataset with room for a bulk array, in a part of the file that was never written. */
static bool place_bulk(hid_t file, sf_placed_bulk *bulk)
{
    const sf_record *array = bulk->array;
    const hid_t type = sf_hdf_number_type(array->element_kind != SF_INTEGERS);
    const hid_t space = space_of(array), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    const hid_t dataset =
        H5Dcreate2(file, array->name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    const bool is_marked = dataset >= 0 && sf_hdf_write_integer(dataset, SF_BULK_MARK, 1);
    const haddr_t offset = is_marked ? H5Dget_offset(dataset) : HADDR_UNDEF;
    bulk->offset = offset;
    sf_hdf_close(dataset);
    sf_hdf_close(creation);
    sf_hdf_close(space);
    sf_hdf_close(type);
    return is_marked && (offset != HADDR_UNDEF || array->count == 0);
}

/* On rank 0. Places the bulk arrays, and adds the ordinary ones. */
static void extend_draft(const char *draft, const later_arrays *later, sf_placed_bulk *bulks,
                         size_t bulk_count, sf_error *error)
{
    const hid_t file = sf_hdf_open_to_write(draft);
    bool written = file >= 0;
    for (size_t i = 0; written && i < bulk_count; i++) written = place_bulk(file, &bulks[i]);
    for (size_t i = 0; written && i < later->count; i++) {
        if (!is_ordinary(&later->arrays[i])) continue;
        written = put_array(file, &later->arrays[i], false);
        sf_path_start_sync(draft);
    }
    if (!written) sf_hdf_fail(error, SF_FAILED, "cannot write %s", draft);
    if (file >= 0 && H5Fclose(file) < 0) sf_hdf_fail(error, SF_FAILED, "cannot write %s", draft);
}

/* Collective. */
static void write_draft(const sf_team *team, const char *draft, sf_content content,
                        const sf_record *record, bool evicts, sf_error *error)
{
    later_arrays later = {0};
    list_later(&later, "", record);
    sf_placed_bulk *bulks = sf_alloc(later.count, sizeof *bulks);
    size_t bulk_count = 0;
    for (size_t i = 0; i < later.count; i++)
        if (later.arrays[i].kind == SF_BULK) bulks[bulk_count++].array = &later.arrays[i];
    if (team->rank == 0) {
        write_image(draft, content, record, later.are_needed ? MIDDLING_ELEMENTS : SIZE_MAX, error);
        if (later.are_needed && !error->status)
            extend_draft(draft, &later, bulks, bulk_count, error);
    }
    sf_bulk_write(team, draft, bulks, bulk_count, evicts, error);
    for (size_t i = 0; i < later.count; i++) free(later.arrays[i].name);
    free(later.arrays);
    free(bulks);
}

static size_t count_elements(const sf_record *record)
{
    if (record->kind != SF_GROUP) return record->count;
    size_t count = 0;
    for (size_t i = 0; i < record->count; i++) count += count_elements(record->members[i]);
    return count;
}

sf_status sf_archive_publish(const sf_team *team, const sf_claim *claim, const char *path,
                             sf_content content, const sf_record *record, sf_error *error)
{
    char *target = team->rank == 0 ? sf_path_follow(path) : sf_text_copy(path);
    char *draft = sf_draft_name(target);
    /* Pages that are used again are quicker than new ones. A checkpoint is read for its seal. */
    const bool evicts = content == SF_RESULTS && count_elements(record) > MOST_CACHED_ELEMENTS;
    write_draft(team, draft, content, record, evicts, error);
    if (team->rank == 0) {
        if (!error->status && content == SF_CHECKPOINT) sf_seal_add(draft, error);
        if (!error->status && content == SF_RESULTS) sf_additions_carry(target, draft, error);
        if (!error->status) sf_claim_publish(claim, draft, target, error);
        if (error->status) sf_claim_discard(claim, draft, error);
    }
    free(draft);
    free(target);
    return sf_team_agree(team, error);
}
