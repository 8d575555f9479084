#include "store/copy.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"

bool sf_copy_link(const sf_copier *copier, const char *path, const H5L_info_t *link,
                  const char *place)
{
    const size_t bytes = link->u.val_size;
    char *value = sf_alloc(bytes, 1);
    const bool copied = H5Lget_val(copier->from, path, value, bytes, H5P_DEFAULT) >= 0 &&
                        (link->type == H5L_TYPE_SOFT
                             ? H5Lcreate_soft(value, copier->to, place, copier->links, H5P_DEFAULT)
                             : H5Lcreate_ud(copier->to, place, link->type, value, bytes,
                                            copier->links, H5P_DEFAULT)) >= 0;
    free(value);
    return copied;
}

bool sf_copy_group(const sf_copier *copier, hid_t group, const char *place)
{
    /* A group's own properties hold addresses, and so cannot serve in another file. */
    const hid_t original = H5Gget_create_plist(group), properties = H5Pcreate(H5P_GROUP_CREATE);
    unsigned link_order = 0, attribute_order = 0;
    H5Pget_link_creation_order(original, &link_order);
    H5Pget_attr_creation_order(original, &attribute_order);
    H5Pset_link_creation_order(properties, link_order);
    H5Pset_attr_creation_order(properties, attribute_order);
    const hid_t copy = H5Gcreate2(copier->to, place, copier->links, properties, H5P_DEFAULT);
    sf_hdf_close(copy);
    sf_hdf_close(properties);
    sf_hdf_close(original);
    return copy >= 0;
}

/* H5Tdetect_class overlooks text of variable length. */
static bool has_variable_length(hid_t type)
{
    const H5T_class_t class = H5Tget_class(type);
    const int parts = class == H5T_COMPOUND ? H5Tget_nmembers(type) : class == H5T_ARRAY;
    bool variable = class == H5T_VLEN || H5Tis_variable_str(type) > 0;
    for (int i = 0; !variable && i < parts; i++) {
        const hid_t part =
            class == H5T_ARRAY ? H5Tget_super(type) : H5Tget_member_type(type, (unsigned)i);
        variable = has_variable_length(part);
        sf_hdf_close(part);
    }
    return variable;
}

static bool can_filter_both_ways(hid_t properties)
{
    const unsigned both = H5Z_FILTER_CONFIG_ENCODE_ENABLED | H5Z_FILTER_CONFIG_DECODE_ENABLED;
    for (unsigned i = 0; (int)i < H5Pget_nfilters(properties); i++) {
        const H5Z_filter_t filter = H5Pget_filter2(properties, i, NULL, NULL, NULL, 0, NULL, NULL);
        unsigned ways = 0;
        if (H5Zfilter_avail(filter) > 0) H5Zget_filter_info(filter, &ways);
        if ((ways & both) != both) return false;
    }
    return true;
}

static bool has_no_fill_value(hid_t properties)
{
    H5D_fill_value_t fill;
    return H5Pfill_value_defined(properties, &fill) >= 0 && fill != H5D_FILL_VALUE_USER_DEFINED;
}

/* H5Ocopy moves chunks as they are, but for values of variable length. There a missing filter
 * crashes it, and a fill value keeps its address in the old file. */
static bool can_copy_values(hid_t dataset)
{
    const hid_t type = H5Dget_type(dataset), properties = H5Dget_create_plist(dataset);
    const bool can = H5Tdetect_class(type, H5T_REFERENCE) == 0 &&
                     (!has_variable_length(type) ||
                      (can_filter_both_ways(properties) && has_no_fill_value(properties)));
    sf_hdf_close(properties);
    sf_hdf_close(type);
    return can;
}

bool sf_copy_leaf(const sf_copier *copier, hid_t leaf, const char *place)
{
    if (sf_hdf_kind(leaf) == H5I_DATASET && !can_copy_values(leaf)) return false;
    /* H5Ocopy also crashes on text attributes in dense storage. */
    const hid_t bare = H5Pcreate(H5P_OBJECT_COPY);
    H5Pset_copy_object(bare, H5O_COPY_WITHOUT_ATTR_FLAG);
    const bool copied = H5Ocopy(leaf, ".", copier->to, place, bare, copier->links) >= 0;
    sf_hdf_close(bare);
    return copied;
}

static bool copy_attribute(hid_t original, const char *name, hid_t to)
{
    const hid_t stored = H5Aget_type(original), type = H5Tcopy(stored),
                space = H5Aget_space(original);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    void *values = sf_alloc(count > 0 ? (size_t)count : 1, H5Tget_size(type));
    const bool read =
        H5Tdetect_class(type, H5T_REFERENCE) == 0 && H5Aread(original, type, values) >= 0;
    const hid_t copy =
        read ? H5Acreate2(to, name, type, space, H5P_DEFAULT, H5P_DEFAULT) : H5I_INVALID_HID;
    const bool written = copy >= 0 && H5Awrite(copy, type, values) >= 0;
    if (read && count > 0) sf_hdf_reclaim(type, space, values);
    free(values);
    sf_hdf_close(copy);
    sf_hdf_close(space);
    sf_hdf_close(type);
    sf_hdf_close(stored);
    return written;
}

static herr_t note_name(hid_t object, const char *name, const H5A_info_t *info, void *names)
{
    (void)object, (void)info;
    sf_strings_add(names, name);
    return 0;
}

static bool list_attributes(hid_t object, sf_strings *names)
{
    if (H5Aiterate2(object, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, note_name, names) >= 0)
        return true;
    sf_strings_clear(names);
    return H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, note_name, names) >= 0;
}

static bool copy_comment(hid_t from, hid_t to)
{
    const ssize_t length = H5Oget_comment(from, NULL, 0);
    if (length <= 0) return length == 0;
    char *comment = sf_alloc((size_t)length + 1, 1);
    const bool copied =
        H5Oget_comment(from, comment, (size_t)length + 1) >= 0 && H5Oset_comment(to, comment) >= 0;
    free(comment);
    return copied;
}

bool sf_copy_attributes(hid_t from, hid_t to, const char *except)
{
    sf_strings names = {0};
    bool complete = list_attributes(from, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if ((except && strcmp(name, except) == 0) || H5Aexists(to, name) > 0) continue;
        const hid_t attribute = H5Aopen(from, name, H5P_DEFAULT);
        if (!copy_attribute(attribute, name, to)) complete = false;
        sf_hdf_close(attribute);
    }
    sf_strings_clear(&names);
    return copy_comment(from, to) && complete;
}
