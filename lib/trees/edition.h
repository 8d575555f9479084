/* A job that resumes works out the statistics of levels, and the settings of a preset, once more.
 * Its trees fit only what the same rules give, so it keeps those with which it began: the former
 * ones of format 3, which stored no edition, or today's. Nothing here is collective. */
#ifndef SF_TREES_EDITION_H
#define SF_TREES_EDITION_H

#include "store/record.h"

enum { SF_FORMER_EDITION = 1, SF_EDITION };

static inline void sf_edition_save(bool is_former, sf_record *state, const char *path)
{
    sf_record_put_integer(state, path, is_former ? SF_FORMER_EDITION : SF_EDITION);
}

static inline sf_status sf_edition_restore(bool *is_former, const sf_record *state,
                                           const char *path, sf_error *error)
{
    const int64_t edition =
        sf_record_find(state, path) ? sf_record_integer(state, path, error) : SF_FORMER_EDITION;
    *is_former = edition == SF_FORMER_EDITION;
    return *is_former || edition == SF_EDITION ? error->status : sf_record_reject(path, error);
}

#endif
