/* Results list the groups and datasets that shardfit wrote, which tells them from any that users
 * added. Paths are absolute. Nothing here is collective. */
#ifndef SF_STORE_CONTENTS_H
#define SF_STORE_CONTENTS_H

#include <hdf5.h>

#include "core/dictionary.h"
#include "store/record.h"

#define SF_CONTENTS_PATH "/run/contents"

/* What a file of `record` holds, for the caller to clear. */
sf_strings sf_contents_list(const sf_record *record);

/* For the caller to clear. Empty if the file has no list that can be read. */
sf_dictionary sf_contents_read(hid_t file);

/* Without a list, all that is in one of shardfit's top groups counts as its own. */
bool sf_contents_include(const sf_dictionary *contents, const char *path);

#endif
