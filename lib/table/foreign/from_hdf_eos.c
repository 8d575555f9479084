/* HDF-EOS5, as in the Aura file format guidelines: a cell that is not the MissingValue stands for
 * cell·ScaleFactor + Offset. */
#include <math.h>

#include "table/foreign/conventions.h"
#include "table/source/attributes.h"

static bool has_attribute(const sf_dataset *dataset, const char *name)
{
    return H5Aexists(dataset->id, name) > 0;
}

static bool has_number(const sf_dataset *dataset, const char *name)
{
    return !isnan(sf_attribute_number(dataset->id, name, NAN));
}

/* Other writers use each of these names too, and mean something else by it. */
static bool follows_convention(const sf_dataset *dataset)
{
    if (H5Lexists(dataset->file, "HDFEOS", H5P_DEFAULT) > 0 ||
        H5Lexists(dataset->file, "HDFEOS INFORMATION", H5P_DEFAULT) > 0)
        return true;
    return has_number(dataset, "ScaleFactor") &&
           (has_number(dataset, "Offset") || has_attribute(dataset, "MissingValue"));
}

static void read_field(sf_dataset *dataset)
{
    if (!has_attribute(dataset, "ScaleFactor") && !has_attribute(dataset, "Offset") &&
        !has_attribute(dataset, "MissingValue"))
        return;
    if (!follows_convention(dataset)) {
        for (size_t m = 0; m < dataset->member_count; m++)
            dataset->members[m].coding.notes |= 1U << SF_NOTE_UNUSED_EOS;
        return;
    }
    sf_dataset_read_fills(dataset, "MissingValue");
    const bool was_packed = sf_coding_is_packed(&dataset->members->coding);
    sf_dataset_read_packing(dataset, "ScaleFactor", "Offset");
    for (size_t m = 0; !was_packed && m < dataset->member_count; m++) {
        sf_coding *coding = &dataset->members[m].coding;
        coding->since_format_2 = sf_coding_is_packed(coding);
        if (coding->since_format_2) coding->notes |= 1U << SF_NOTE_EOS_PACKING;
    }
}

const sf_convention sf_from_hdf_eos = {.amend = read_field};
