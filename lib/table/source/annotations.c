#include "table/source/annotations.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/columns/units.h"
#include "table/source/attributes.h"

void sf_scales_clear(sf_scales *scales)
{
    sf_dictionary_clear(&scales->references);
    sf_strings_clear(&scales->paths);
}

static const char *scale_path(const sf_dataset *dataset, hobj_ref_t reference, sf_scales *scales)
{
    char *key = sf_format("%" PRIu64 " %s", (uint64_t)reference, *dataset->files.items);
    const size_t index = sf_dictionary_add(&scales->references, sf_word_of_text(key));
    free(key);
    if (index == scales->paths.count) {
        char path[PATH_MAX] = "";
        H5Rget_name(dataset->id, H5R_OBJECT, &reference, path, sizeof path);
        sf_strings_add(&scales->paths, path);
    }
    return scales->paths.items[index];
}

const char *sf_dimension_scale(const sf_dataset *dataset, int dimension, sf_scales *scales)
{
    if (H5Aexists(dataset->id, "DIMENSION_LIST") <= 0) return NULL;
    const hid_t attribute = H5Aopen(dataset->id, "DIMENSION_LIST", H5P_DEFAULT);
    const hid_t space = H5Aget_space(attribute), type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t lists[H5S_MAX_RANK] = {0};
    const char *name = NULL;
    if (H5Sget_simple_extent_npoints(space) == dataset->rank &&
        H5Aread(attribute, type, lists) >= 0) {
        if (lists[dimension].len > 0)
            name = scale_path(dataset, *(const hobj_ref_t *)lists[dimension].p, scales);
        sf_hdf_reclaim(type, space, lists);
    }
    sf_hdf_close(type);
    sf_hdf_close(space);
    sf_hdf_close(attribute);
    return name;
}

char *sf_dimension_name(const sf_dataset *dataset, int dimension, sf_scales *scales)
{
    if (dataset->id <= 0 || !dataset->files.count) return NULL;
    sf_strings labels = {0};
    sf_hdf_read_texts(dataset->id, "DIMENSION_LABELS", &labels);
    const char *scale = sf_dimension_scale(dataset, dimension, scales);
    const char *name = scale ? basename(scale) : NULL;
    if (!name && (size_t)dimension < labels.count) name = labels.items[dimension];
    if (!name && dimension == 0 && sf_attribute_starts(dataset->id, "CLASS", "DIMENSION_SCALE"))
        name = basename(dataset->name);
    /* netCDF numbers the dimensions that have no name, in the order in which it meets them. */
    char *copy = name && *name && strstr(name, "phony_dim_") != name ? sf_text_copy(name) : NULL;
    sf_strings_clear(&labels);
    return copy;
}

/* Null unless the attribute is one text that is not blank. The caller frees it. */
static char *read_word(hid_t object, const char *attribute)
{
    sf_strings texts = {0};
    sf_hdf_read_texts(object, attribute, &texts);
    const char *text = texts.count == 1 ? sf_text_trim(*texts.items) : "";
    char *word = *text ? sf_text_copy(text) : NULL;
    sf_strings_clear(&texts);
    return word;
}

sf_meaning sf_annotations_read_units(const sf_dataset *dataset)
{
    sf_meaning meaning = {0};
    if (dataset->id <= 0) return meaning;
    static const char *const spellings[] = {"units", "Units", "UNITS", "unit", "Unit", "UNIT"};
    for (size_t i = 0; !meaning.facets[SF_UNITS] && i < SF_COUNT(spellings); i++)
        meaning.facets[SF_UNITS] = read_word(dataset->id, spellings[i]);
    char *calendar = read_word(dataset->id, "calendar");
    meaning.facets[SF_CALENDAR] = sf_calendar_name(calendar, meaning.facets[SF_UNITS]);
    free(calendar);
    return meaning;
}

sf_meaning sf_annotations_read(const sf_dataset *dataset, sf_scales *scales)
{
    sf_meaning meaning = sf_annotations_read_units(dataset);
    if (dataset->rank == 2) {
        meaning.facets[SF_ROW_DIMENSION] = sf_dimension_name(dataset, dataset->transposed, scales);
        meaning.facets[SF_COLUMN_DIMENSION] =
            sf_dimension_name(dataset, !dataset->transposed, scales);
    }
    return meaning;
}
