#include "table/source/request.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "core/unicode.h"

static bool matches(const char *pattern, const char *name, int flags)
{
    if (fnmatch(pattern, name, flags) == 0) return true;
    char *composed_pattern = sf_unicode_compose(pattern), *composed = sf_unicode_compose(name);
    const bool found = fnmatch(composed_pattern, composed, flags) == 0;
    free(composed);
    free(composed_pattern);
    return found;
}

bool sf_glob_matches(const char *pattern, const char *name)
{
    return matches(pattern, name, 0);
}

bool sf_glob_matches_path(const char *pattern, const char *path)
{
    return matches(pattern, path, FNM_PATHNAME);
}

static bool any_matches(const sf_strings *patterns, const char *column)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (strcmp(patterns->items[i], column) == 0 ||
            sf_glob_matches_path(patterns->items[i], column))
            return true;
    return false;
}

bool sf_request_wants(const sf_source_request *request, const char *column)
{
    if (any_matches(&request->names, column)) return true;
    return any_matches(&request->patterns, column) && !any_matches(&request->excluded, column);
}
