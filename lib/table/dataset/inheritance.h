/* How a virtual dataset takes over the coding of its sources. Both datasets have been amended. */
#ifndef SF_TABLE_DATASET_INHERITANCE_H
#define SF_TABLE_DATASET_INHERITANCE_H

#include "table/dataset/dataset.h"

/* What a member's own attributes said, which holds for every source. */
typedef struct {
    bool packing, bounds;
    size_t fill_count, fill_text_count;
} sf_declared;

/* Returns [member_count], for the caller to free. */
sf_declared *sf_inherit_coding(sf_dataset *dataset, const sf_dataset *first_source);

/* Null, or why the source's cells would be misread under the dataset's coding. */
const char *sf_inheritance_obstacle(const sf_dataset *dataset, const sf_declared *declared,
                                    const sf_dataset *source);

#endif
