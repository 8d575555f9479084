/* astropy writes a table as one compound, and the mask of its field NAME as the field NAME.mask. */
#include <string.h>

#include "table/foreign/conventions.h"

static bool ends_with(const char *text, const char *ending)
{
    const char *last = strrchr(text, '.');
    return last && strcmp(last, ending) == 0;
}

/* Lines of YAML, with units and descriptions. */
static bool is_metadata(hid_t dataset, const char *name)
{
    (void)dataset;
    return ends_with(name, ".__table_column_meta__");
}

static void link_masks(sf_dataset *dataset)
{
    for (size_t m = 0; m < dataset->member_count; m++) {
        sf_member *mask = &dataset->members[m];
        if (!mask->name || !ends_with(mask->name, ".mask") || mask->cell.kind != SF_BOOLEAN ||
            mask->cell.size != 1)
            continue;
        const size_t length = strlen(mask->name) - strlen(".mask");
        for (size_t i = 0; i < dataset->member_count; i++) {
            sf_member *data = &dataset->members[i];
            if (!data->name || strncmp(data->name, mask->name, length) != 0 || data->name[length] ||
                data->count != mask->count)
                continue;
            data->mask_offset = mask->offset;
            mask->is_hidden = true;
        }
    }
}

const sf_convention sf_from_astropy = {.hides = is_metadata, .amend = link_masks};
