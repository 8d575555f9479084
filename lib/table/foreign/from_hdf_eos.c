/* HDF-EOS5, as in the Aura file format guidelines: a cell that is not the MissingValue stands for
 * cell·ScaleFactor + Offset. */
#include "table/foreign/conventions.h"

static void read_field(sf_dataset *dataset)
{
    const bool marked =
        H5Aexists(dataset->id, "MissingValue") > 0 || H5Aexists(dataset->id, "ScaleFactor") > 0;
    /* Other writers have an Offset too, and mean something else by it. */
    if (!marked && (H5Aexists(dataset->id, "Offset") <= 0 ||
                    H5Lexists(dataset->file, "HDFEOS", H5P_DEFAULT) <= 0))
        return;
    sf_dataset_read_fills(dataset, "MissingValue");
    const bool was_packed = sf_coding_is_packed(&dataset->members->coding);
    sf_dataset_read_packing(dataset, "ScaleFactor", "Offset");
    for (size_t m = 0; !was_packed && m < dataset->member_count; m++)
        dataset->members[m].coding.since_format_2 =
            sf_coding_is_packed(&dataset->members[m].coding);
}

const sf_convention sf_from_hdf_eos = {.amend = read_field};
