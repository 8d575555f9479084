#include "store/additions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "store/archive.h"
#include "store/contents.h"
#include "store/copy.h"
#include "store/disk/files.h"
#include "store/hdf.h"

enum { MOST_DEPTH = 100, MOST_NAMED = 3 };

typedef struct {
    sf_copier files;
    sf_dictionary contents;
    sf_dictionary addresses; /* of the objects copied so far */
    sf_strings places;       /* of their copies */
    sf_strings left;         /* the paths of what could not be carried whole */
} carrier;

static void carry(carrier *self, const char *path, size_t depth);
static void copy(carrier *self, const char *path, const char *place, size_t depth);

/* Copies the members of `group` to `place`; without one, carries those that are additions. */
static bool take_members(carrier *self, hid_t group, const char *path, const char *place,
                         size_t depth)
{
    sf_strings names = {0};
    const bool listed = depth < MOST_DEPTH && sf_hdf_list(group, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *inner = sf_format("%s/%s", depth ? path : "", names.items[i]);
        char *inner_place = place ? sf_format("%s/%s", place, names.items[i]) : NULL;
        if (place)
            copy(self, inner, inner_place, depth + 1);
        else
            carry(self, inner, depth + 1);
        free(inner_place);
        free(inner);
    }
    sf_strings_clear(&names);
    return listed;
}

static bool copy_object(carrier *self, const char *path, sf_word address, const char *place,
                        size_t depth)
{
    const sf_copier *files = &self->files;
    const size_t earlier = sf_dictionary_find(&self->addresses, address);
    if (earlier < self->places.count)
        return H5Lcreate_hard(files->to, self->places.items[earlier], files->to, place,
                              files->links, H5P_DEFAULT) >= 0;
    const hid_t from = H5Oopen(files->from, path, H5P_DEFAULT);
    const bool is_group = sf_hdf_kind(from) == H5I_GROUP;
    bool whole = is_group ? sf_copy_group(files, from, place) : sf_copy_leaf(files, from, place);
    if (whole) {
        sf_dictionary_add(&self->addresses, address);
        sf_strings_add(&self->places, place);
        const hid_t to = H5Oopen(files->to, place, H5P_DEFAULT);
        whole = sf_copy_attributes(from, to, NULL);
        sf_hdf_close(to);
        if (is_group && !take_members(self, from, path, place, depth)) whole = false;
    }
    sf_hdf_close(from);
    return whole;
}

/* Copies an addition, with all that is in it. */
static void copy(carrier *self, const char *path, const char *place, size_t depth)
{
    H5L_info_t link = {0};
    const bool whole =
        H5Lget_info(self->files.from, path, &link, H5P_DEFAULT) >= 0 &&
        H5Pset_char_encoding(self->files.links, link.cset) >= 0 &&
        (link.type == H5L_TYPE_HARD
             ? copy_object(self, path, sf_word_of(&link.u, sizeof link.u), place, depth)
             : sf_copy_link(&self->files, path, &link, place));
    if (!whole) sf_strings_add(&self->left, path);
}

/* An addition gives way to a result of the same name. */
static char *free_place(const sf_copier *files, const char *path)
{
    char *place = sf_text_copy(path);
    for (int n = 1; H5Lexists(files->to, place, H5P_DEFAULT) > 0 ||
                    (n > 1 && H5Lexists(files->from, place, H5P_DEFAULT) > 0);
         n++) {
        free(place);
        place = sf_format("%s.%d", path, n);
    }
    return place;
}

/* Results have no other links than hard ones. */
static hid_t open_unless_linked(hid_t file, const char *path)
{
    H5L_info_t link = {.type = H5L_TYPE_HARD};
    if (strcmp(path, "/") != 0 && H5Lget_info(file, path, &link, H5P_DEFAULT) < 0)
        return H5I_INVALID_HID;
    return link.type == H5L_TYPE_HARD ? H5Oopen(file, path, H5P_DEFAULT) : H5I_INVALID_HID;
}

/* Carries what is at `path` if that is an addition, and else what was added to it. */
static void carry(carrier *self, const char *path, size_t depth)
{
    const hid_t from = open_unless_linked(self->files.from, path),
                to = open_unless_linked(self->files.to, path);
    const bool is_group = sf_hdf_kind(from) == H5I_GROUP,
               is_alike = sf_hdf_kind(from) == sf_hdf_kind(to);
    const bool is_result = from >= 0 && sf_contents_include(&self->contents, path);
    if ((is_group && is_alike) || (is_result && (is_alike || to < 0))) {
        bool whole = sf_copy_attributes(from, to, is_group ? NULL : SF_BULK_MARK);
        if (is_group && !take_members(self, from, path, NULL, depth)) whole = false;
        /* Without a list, a result that goes cannot be told from an addition. */
        if (!whole || (!is_group && to < 0 && !self->contents.count))
            sf_strings_add(&self->left, path);
    } else {
        char *place = free_place(&self->files, path);
        copy(self, path, place, depth);
        free(place);
    }
    sf_hdf_close(to);
    sf_hdf_close(from);
}

static bool has_user_block(hid_t file)
{
    const hid_t properties = H5Fget_create_plist(file);
    hsize_t bytes = 0;
    H5Pget_userblock(properties, &bytes);
    sf_hdf_close(properties);
    return bytes > 0;
}

/* An attempt that was killed may have given it already. */
static char *second_name(const char *path)
{
    for (int n = 1;; n++) {
        char *name = sf_format("%s.%d", path, n);
        if (!sf_path_exists(name) || sf_paths_are_same(path, name)) return name;
        free(name);
    }
}

static void keep_aside(const char *path, const sf_strings *left, sf_error *error)
{
    char *aside = second_name(path), *names = sf_strings_join(left, MOST_NAMED);
    if (!sf_paths_are_same(path, aside) && link(path, aside))
        sf_fail(error, SF_FAILED,
                "cannot carry %s into the new results, nor keep the old ones as %s: %s; move %s "
                "away, or remove that from it",
                names, aside, strerror(errno), path);
    else
        sf_log("kept the old results as %s, since the new ones cannot take over all of %s", aside,
               names);
    free(names);
    free(aside);
}

sf_status sf_additions_carry(const char *path, const char *draft, sf_error *error)
{
    if (!sf_path_exists(path)) return SF_OK;
    sf_error own = {0};
    carrier self = {.files.from = sf_hdf_open(path, &own)};
    sf_copier *files = &self.files;
    if (own.status == SF_FAILED) *error = own;
    if (files->from < 0) return error->status;

    if (has_user_block(files->from)) sf_strings_add(&self.left, "the user block");
    self.contents = sf_contents_read(files->from);
    files->links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(files->links, true);
    files->to = sf_hdf_open_to_write(draft);
    if (files->to >= 0) carry(&self, "/", 0);
    if (sf_hdf_check_reads(error)) sf_error_locate(error, "cannot keep what was added to %s", path);
    if (files->to < 0 || H5Fclose(files->to) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", draft);
    if (!error->status && self.left.count) keep_aside(path, &self.left, error);
    sf_hdf_close(files->links);
    sf_hdf_close(files->from);
    sf_strings_clear(&self.left);
    sf_strings_clear(&self.places);
    sf_dictionary_clear(&self.addresses);
    sf_dictionary_clear(&self.contents);
    return error->status;
}
