#include "store/additions.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/archive.h"
#include "store/contents.h"
#include "store/files.h"
#include "store/hdf.h"

typedef struct {
    hid_t from, to;
    hid_t links; /* properties that create the groups on the way */
    sf_dictionary contents;
    sf_error *error;
} carrier;

static bool copy_attribute(hid_t original, const char *name, hid_t type, hid_t object)
{
    const hid_t space = H5Aget_space(original);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    void *values = sf_alloc(count > 0 ? (size_t)count : 1, H5Tget_size(type));
    const bool read = H5Aread(original, type, values) >= 0;
    const hid_t copy =
        read ? H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT) : H5I_INVALID_HID;
    const bool written = copy >= 0 && H5Awrite(copy, type, values) >= 0;
    if (written && count > 0) sf_hdf_reclaim(type, space, values);
    free(values);
    sf_hdf_close(copy);
    sf_hdf_close(space);
    return written;
}

/* A reference is an address, which means nothing in another file. */
static herr_t carry_attribute(hid_t from, const char *name, const H5A_info_t *info, void *object)
{
    (void)info;
    const hid_t to = *(hid_t *)object;
    if (strcmp(name, SF_BULK_MARK) == 0 || H5Aexists(to, name) > 0) return 0;
    const hid_t attribute = H5Aopen(from, name, H5P_DEFAULT), stored = H5Aget_type(attribute),
                type = H5Tcopy(stored);
    const bool carried = type >= 0 && (H5Tdetect_class(type, H5T_REFERENCE) > 0 ||
                                       copy_attribute(attribute, name, type, to));
    sf_hdf_close(type);
    sf_hdf_close(stored);
    sf_hdf_close(attribute);
    return carried ? 0 : -1;
}

static bool copy_link(const carrier *self, const char *path, const char *place)
{
    H5L_info_t link;
    if (H5Lget_info(self->from, path, &link, H5P_DEFAULT) < 0) return false;
    if (link.type == H5L_TYPE_HARD)
        return H5Ocopy(self->from, path, self->to, place, H5P_DEFAULT, self->links) >= 0;
    char *value = sf_alloc(link.u.val_size, 1);
    const bool copied = H5Lget_val(self->from, path, value, link.u.val_size, H5P_DEFAULT) >= 0 &&
                        (link.type == H5L_TYPE_SOFT
                             ? H5Lcreate_soft(value, self->to, place, self->links, H5P_DEFAULT)
                             : H5Lcreate_ud(self->to, place, link.type, value, link.u.val_size,
                                            self->links, H5P_DEFAULT)) >= 0;
    free(value);
    return copied;
}

/* It gives way to a result of the same name. */
static bool copy_addition(const carrier *self, const char *path)
{
    char *place = sf_text_copy(path);
    for (int n = 1; H5Lexists(self->to, place, H5P_DEFAULT) > 0 ||
                    (n > 1 && H5Lexists(self->from, place, H5P_DEFAULT) > 0);
         n++) {
        free(place);
        place = sf_format("%s.%d", path, n);
    }
    const bool copied = copy_link(self, path, place);
    free(place);
    return copied;
}

static bool is_group(hid_t object)
{
    return object >= 0 && H5Iget_type(object) == H5I_GROUP;
}

static void carry(const carrier *self, const char *path, size_t depth)
{
    const hid_t from = H5Oopen(self->from, path, H5P_DEFAULT);
    hid_t to = H5Oopen(self->to, path, H5P_DEFAULT);
    sf_strings names = {0};
    bool carried = true;
    if (!(is_group(from) && is_group(to)) && !sf_contents_include(&self->contents, path))
        carried = copy_addition(self, path);
    else if (from >= 0 && depth <= SF_MAX_GROUP_DEPTH)
        carried = (to < 0 || H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, carry_attribute,
                                         &to) >= 0) &&
                  (!is_group(from) || sf_hdf_list(from, &names));
    if (!carried) sf_hdf_fail(self->error, SF_FAILED, "%s", path);
    sf_hdf_close(to);
    sf_hdf_close(from);
    for (size_t i = 0; !self->error->status && i < names.count; i++) {
        char *inner = sf_format("%s/%s", depth ? path : "", names.items[i]);
        carry(self, inner, depth + 1);
        free(inner);
    }
    sf_strings_clear(&names);
}

sf_status sf_additions_carry(const char *path, const char *draft, sf_error *error)
{
    if (!sf_path_exists(path)) return SF_OK;
    sf_error own = {0};
    carrier self = {.from = sf_hdf_open(path, &own), .error = error};
    if (own.status == SF_FAILED) *error = own;
    if (self.from < 0) return error->status;

    self.contents = sf_contents_read(self.from);
    self.links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(self.links, true);
    self.to = sf_hdf_open_to_write(draft);
    if (self.to >= 0) carry(&self, "/", 0);
    if (sf_hdf_check_reads(error)) sf_error_locate(error, "cannot keep what was added to %s", path);
    if (self.to < 0 || H5Fclose(self.to) < 0)
        sf_hdf_fail(error, SF_FAILED, "cannot write %s", draft);
    sf_hdf_close(self.links);
    sf_dictionary_clear(&self.contents);
    sf_hdf_close(self.from);
    return error->status;
}
