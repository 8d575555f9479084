#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

sf_status sf_fail(sf_error *error, sf_status status, const char *format, ...)
{
    if (error->status) return error->status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}

sf_status sf_error_locate(sf_error *error, const char *format, ...)
{
    if (!error->status) return SF_OK;
    char place[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);

    const sf_error cause = *error;
    error->status = SF_OK;
    return sf_fail(error, cause.status, "%s: %s", place, cause.message);
}
