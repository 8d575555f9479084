#include "table/source/attributes.h"

#include <stdlib.h>
#include <string.h>

#include "store/hdf.h"

char *sf_attribute_text(hid_t object, const char *name)
{
    sf_strings texts = {0};
    sf_hdf_read_texts(object, name, &texts);
    char *text = sf_text_copy(texts.count ? *texts.items : "");
    sf_strings_clear(&texts);
    return text;
}

bool sf_attribute_starts(hid_t object, const char *name, const char *start)
{
    char *text = sf_attribute_text(object, name);
    const bool starts = strncasecmp(text, start, strlen(start)) == 0;
    free(text);
    return starts;
}

size_t sf_attribute_float_size(hid_t object, const char *name)
{
    if (H5Aexists(object, name) <= 0) return 0;
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), type = H5Aget_type(attribute);
    const size_t size = H5Tget_class(type) == H5T_FLOAT ? H5Tget_size(type) : 0;
    sf_hdf_close(type);
    sf_hdf_close(attribute);
    return size;
}

double sf_attribute_number(hid_t object, const char *name, double otherwise)
{
    double *numbers;
    size_t count;
    const double first = sf_hdf_read_numbers(object, name, &numbers, &count) ? *numbers : otherwise;
    free(numbers);
    return first;
}
