/* The heading of an open partition: the names and kinds of its columns, which are all that roles
 * and expressions are chosen by. It can travel to ranks that have not opened the partition. */
#ifndef SF_TABLE_SOURCE_HEADING_H
#define SF_TABLE_SOURCE_HEADING_H

#include "table/source/source.h"

void sf_heading_pack(const sf_source *source, sf_buffer *buffer);

/* A source with no file and no rows, for sf_source_close. Advances `*cursor`. */
sf_source *sf_heading_unpack(const char **cursor);

#endif
