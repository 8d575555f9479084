#include "table/foreign/python.h"

bool sf_python_has_items(const sf_python *value)
{
    return value && (value->kind == SF_PY_SEQUENCE || value->kind == SF_PY_INSTANCE);
}

const sf_python *sf_python_item(const sf_python *value, size_t index)
{
    return sf_python_has_items(value) && index < value->count ? value->items[index] : NULL;
}
