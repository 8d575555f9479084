/* HDF-EOS5, as in the Aura file format guidelines: a cell that is not the MissingValue stands for
 * cell·ScaleFactor + Offset. */
#include "table/conventions.h"

static void read_field(sf_dataset *dataset)
{
    const bool marked =
        H5Aexists(dataset->id, "MissingValue") > 0 || H5Aexists(dataset->id, "ScaleFactor") > 0;
    /* Other writers have an Offset too, and mean something else by it. */
    if (!marked && (H5Aexists(dataset->id, "Offset") <= 0 ||
                    H5Lexists(dataset->file, "HDFEOS", H5P_DEFAULT) <= 0))
        return;
    sf_dataset_read_fills(dataset, "MissingValue");
    sf_dataset_read_packing(dataset, "ScaleFactor", "Offset");
}

const sf_convention sf_from_hdf_eos = {.amend = read_field};
