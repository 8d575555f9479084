/* What a job asks of a partition as it opens it. Not collective. */
#ifndef SF_TABLE_SOURCE_REQUEST_H
#define SF_TABLE_SOURCE_REQUEST_H

#include "core/text.h"

/* All of it is borrowed. */
typedef struct {
    const char *path; /* of the group or dataset that holds the table */

    /* Those whose cells are the rows; none for a plain table. If `may_choose` is set and the
     * partition lacks them, it is a cube only if the job wants a variable of three or more. */
    sf_strings dimensions;
    bool may_choose;

    /* The job wants the columns that its `names` match, and those that its `patterns` match unless
     * they are `excluded`. All three may have globs. */
    sf_strings names, patterns, excluded;

    sf_strings earlier; /* the columns of the results that the job carries on or applies */
} sf_source_request;

bool sf_request_wants(const sf_source_request *request, const char *column);

/* In any Unicode form. */
bool sf_glob_matches(const char *pattern, const char *name);

/* The same for a path, whose slashes no wildcard matches. */
bool sf_glob_matches_path(const char *pattern, const char *path);

#endif
