/* R's NA. In a double it is a NaN, and needs nothing. */
#include "table/foreign/conventions.h"
#include "table/source/attributes.h"

/* hdf5r stores a logical as an enum of these three. */
static bool is_logical_enum(const sf_cell_type *cell)
{
    const sf_strings *names = &cell->member_names;
    return names->count == 3 && sf_strings_find(names, "FALSE") != SF_NOT_FOUND &&
           sf_strings_find(names, "TRUE") != SF_NOT_FOUND &&
           sf_strings_find(names, "NA") != SF_NOT_FOUND;
}

/* rhdf5 keeps R's lowest integer, which a logical's narrower type clips to its own lowest. */
static void mark_missing(sf_dataset *dataset)
{
    const bool by_rhdf5 = H5Aexists(dataset->id, "rhdf5-NA.OK") > 0;
    const bool logical = sf_attribute_starts(dataset->id, "storage.mode", "logical");
    const bool has_text_na = H5Aexists(dataset->id, "as.na") > 0;
    for (size_t m = 0; m < dataset->member_count; m++) {
        sf_member *member = &dataset->members[m];
        const sf_storage storage = member->cell.storage;
        if (member->cell.kind == SF_TEXT && (has_text_na || is_logical_enum(&member->cell)))
            sf_strings_add(&member->coding.fill_texts, "NA");
        if (member->cell.kind != SF_NUMBER) continue;
        if (storage == SF_INT8 && logical) sf_coding_add_fill(&member->coding, INT8_MIN);
        if (storage == SF_INT32 && (by_rhdf5 || logical))
            sf_coding_add_fill(&member->coding, INT32_MIN);
        if (storage == SF_INT64 && by_rhdf5) sf_coding_add_integer_fill(&member->coding, INT64_MIN);
    }
}

const sf_convention sf_from_r = {.amend = mark_missing};
