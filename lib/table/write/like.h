/* The columns of a partition that an import wrote, for the next import to keep. Not collective. */
#ifndef SF_TABLE_WRITE_LIKE_H
#define SF_TABLE_WRITE_LIKE_H

#include "core/text.h"
#include "table/write/writer.h"

/* Starts as {0}. */
typedef struct {
    sf_strings names;
    sf_stored_dataset *datasets; /* one for each name */
    sf_strings attributes;       /* the texts that the datasets borrow */
} sf_like;

/* A dataset keeps its units only if they are `known_units`. One that an import would not have
 * written is SF_INVALID. Clear `like` whatever the outcome. */
sf_status sf_like_read(const char *path, const char *known_units, sf_like *like, sf_error *error);
void sf_like_clear(sf_like *like);

#endif
