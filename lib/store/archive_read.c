#include "store/archive.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/contents.h"
#include "store/hdf.h"
#include "store/seal.h"
#include "store/sharing.h"
#include "store/stored_array.h"

const char *sf_content_name(sf_content content)
{
    return (const char *[]){"", "results", "checkpoint", "predictions"}[content];
}

static sf_content content_of(hid_t file)
{
    sf_strings names = {0};
    sf_content content = SF_FOREIGN;
    if (H5Aexists(file, "format_version") > 0 && sf_hdf_read_texts(file, "content", &names))
        for (sf_content c = SF_RESULTS; c <= SF_PREDICTIONS; c++)
            if (sf_strings_find(&names, sf_content_name(c)) == 0) content = c;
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

/* Only a key from a subgroup of the input, which is stored under its path, nests deeper than usual.
 * Links in an edited file may go round in circles, so only so many such groups are read. */
enum { USUAL_DEPTH = 8, MOST_DEEP_GROUPS = 256 };

typedef struct {
    size_t file_bytes;
    sf_dictionary contents;
    bool own_only, has_predictions;
    size_t deep_groups; /* that have been met */
} reading;

/* Of predictions, only what describes them and what names their outputs comes into memory. */
static sf_stored_array_rules rules_for(const reading *self, const char *path, hid_t dataset)
{
    const hid_t type = H5Dget_type(dataset);
    const bool describes = strstr(path, "/run/") == path || strstr(path, "/counts/") == path,
               names = H5Tget_class(type) == H5T_STRING && strstr(path, "/columns/") != path;
    sf_hdf_close(type);
    return (sf_stored_array_rules){self->file_bytes, self->has_predictions,
                                   self->has_predictions && !describes && !names};
}

static bool get_members(reading *self, hid_t group, const char *path, size_t depth,
                        sf_record *record)
{
    sf_strings names = {0};
    bool read = sf_hdf_list(group, &names);
    for (size_t i = 0; read && i < names.count; i++) {
        const char *name = names.items[i];
        char *inner = sf_format("%s/%s", path, name);
        const bool own = sf_contents_include(&self->contents, inner);
        const hid_t object =
            own || !self->own_only ? H5Oopen(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
        const H5I_type_t kind = sf_hdf_kind(object);
        if (kind == H5I_DATASET)
            read = sf_stored_array_read(object, rules_for(self, inner, object), record, name);
        if (kind == H5I_GROUP && (depth < USUAL_DEPTH || self->deep_groups++ < MOST_DEEP_GROUPS))
            read = get_members(self, object, inner, depth + 1, sf_record_group(record, name));
        if (!read && !own && self->contents.count) {
            sf_record_remove(record, name);
            read = true;
        }
        sf_hdf_close(object);
        free(inner);
    }
    sf_strings_clear(&names);
    return read;
}

static bool get_record(hid_t file, bool own_only, sf_record *record)
{
    hsize_t file_bytes = 0;
    H5Fget_filesize(file, &file_bytes);
    reading self = {file_bytes, sf_contents_read(file), own_only,
                    content_of(file) == SF_PREDICTIONS, 0};
    const bool read = get_members(&self, file, "", 0, record);
    sf_dictionary_clear(&self.contents);
    return read;
}

static sf_status check_version(hid_t file, const char *path, sf_error *error)
{
    double *version;
    size_t count;
    if (!sf_hdf_read_numbers(file, "format_version", &version, &count))
        sf_fail(error, SF_INVALID, "%s has no format_version; it was edited or damaged", path);
    else if (!(*version >= 1 && *version <= SF_FORMAT_VERSION))
        sf_fail(
            error, SF_INVALID,
            "%s is in format %g, and this shardfit reads formats up to %d; use a newer shardfit",
            path, *version, SF_FORMAT_VERSION);
    free(version);
    return error->status;
}

/* Nothing reaches HDF5 from a checkpoint before its seal is checked. */
static sf_status read_file(const char *path, sf_content content, bool own_only, sf_record *record,
                           sf_error *error)
{
    bool whole = true;
    if (content == SF_CHECKPOINT && sf_seal_check(path, &whole, error)) return error->status;
    if (!whole)
        return sf_fail(error, SF_DAMAGED, "%s is damaged: its checksum does not match", path);

    const hid_t file = sf_hdf_open(path, error);
    if (file < 0) return error->status;
    if (content_of(file) != content)
        sf_fail(error, SF_INVALID, "%s is not a shardfit %s file", path, sf_content_name(content));
    else if (!check_version(file, path, error) && !get_record(file, own_only, record))
        sf_hdf_fail(error, SF_INVALID, "cannot read %s", path);
    sf_error reads = {0};
    if (sf_hdf_check_reads(&reads) && sf_error_locate(&reads, "%s", path)) *error = reads;
    sf_hdf_close(file);
    return error->status;
}

sf_status sf_archive_read(const sf_team *team, const char *path, sf_content content,
                          sf_record **record, sf_error *error)
{
    *record = sf_record_create();
    if (!team || team->rank == 0) read_file(path, content, content == SF_RESULTS, *record, error);
    if (team && sf_team_agree(team, error) == SF_OK && team->size > 1)
        sf_record_broadcast(team, *record);
    if (error->status) {
        sf_record_destroy(*record);
        *record = NULL;
    }
    return error->status;
}

sf_status sf_archive_read_with_additions(const char *path, sf_record **record, sf_error *error)
{
    *record = sf_record_create();
    if (read_file(path, SF_RESULTS, false, *record, error)) {
        sf_record_destroy(*record);
        *record = NULL;
    }
    return error->status;
}
