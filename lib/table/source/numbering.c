#include "table/source/numbering.h"

#include <string.h>

#include "core/memory.h"

/* Such as X_3, X_* and X_[0-4], but not X_pca. */
static bool looks_numbered(const char *pattern, const char *stem)
{
    const size_t length = strlen(stem);
    if (strncmp(pattern, stem, length) != 0 || pattern[length] != '_') return false;
    const char *number = pattern + length + 1;
    return *number && !number[strspn(number, "0123456789*?[!-]")];
}

static bool matches_member(const char *pattern, const sf_dataset *dataset, const sf_member *member)
{
    bool matches = sf_glob_matches(pattern, member->name ? member->name : dataset->name);
    for (size_t i = 0; !matches && i < member->column_names.count; i++)
        matches = sf_glob_matches(pattern, member->column_names.items[i]);
    return matches;
}

static bool matches_some_name(const char *pattern, const sf_layout *layout)
{
    for (const sf_dataset *own = layout->datasets; own < layout->datasets + layout->count; own++)
        for (size_t m = 0; m < own->member_count; m++)
            if (matches_member(pattern, own, &own->members[m])) return true;
    return false;
}

/* The first pattern that looks like a number decides, since a job uses names or numbers alone. */
static bool asks_by_number(const sf_source_request *request, const sf_layout *layout)
{
    const sf_strings *lists[] = {&request->earlier, &request->patterns, &request->names,
                                 &request->excluded};
    for (size_t l = 0; l < SF_COUNT(lists); l++)
        for (size_t i = 0; i < lists[l]->count; i++)
            if (looks_numbered(lists[l]->items[i], layout->named_matrix))
                return !matches_some_name(lists[l]->items[i], layout);
    return false;
}

void sf_numbering_apply(const sf_source_request *request, sf_layout *layout)
{
    if (!layout->named_matrix || !asks_by_number(request, layout)) return;
    sf_strings_clear(&layout->aside);
    for (sf_dataset *own = layout->datasets; own < layout->datasets + layout->count; own++) {
        if (strcmp(own->name, layout->named_matrix) != 0)
            sf_strings_add(&layout->aside, own->name);
        else if (own->member_count > 0)
            sf_strings_clear(&own->members->column_names);
    }
}
