/* Turns elements as a file stores them into their memory type, on any thread and without HDF5. It
 * knows the common cases: the other byte order, float16, text of variable length, and arrays and
 * compounds of those. */
#ifndef SF_TABLE_STORAGE_CONVERSION_H
#define SF_TABLE_STORAGE_CONVERSION_H

#include "kernels/kernels.h"
#include "table/storage/texts.h"

/* Starts as {0}, which leaves elements as they are. */
typedef struct {
    struct sf_conversion_step *steps;
    size_t step_count;
    size_t stored_bytes, memory_bytes; /* of an element */
} sf_conversion;

/* False if only HDF5 can convert the one type to the other. `stored` is as H5Dget_type gives it,
 * and the caller holds the HDF5 lock. Clear the conversion whatever the outcome. */
bool sf_conversion_plan(hid_t file, hid_t stored, hid_t memory, sf_conversion *conversion);

void sf_conversion_clear(sf_conversion *conversion);

/* Where texts come from, and where they are kept. */
typedef struct {
    const sf_open_file *file;
    sf_requester *requester;
    sf_texts *texts;
} sf_text_route;

/* It may change `stored`. `kernels` may be null. The message of a failure gives only the cause. */
sf_status sf_convert(const sf_conversion *conversion, const sf_kernels *kernels,
                     sf_text_route route, char *stored, size_t count, char *elements,
                     sf_error *error);

#endif
