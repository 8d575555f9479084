/* A file or folder is written as a draft, .NAME.TOKEN.partial, and renamed when it is whole. The
 * dot hides the draft from globs, and the token keeps apart writers who do not know of each other.
 * Nothing here is collective. */
#ifndef SF_STORE_DISK_DRAFTS_H
#define SF_STORE_DISK_DRAFTS_H

#include "core/text.h"

/* A path beside `path` that no other process chooses. The caller frees it. */
char *sf_draft_name(const char *path);

/* Whether a name in a folder has the form of a draft's. */
bool sf_is_draft_name(const char *name);

/* Adds the drafts of `path`, whoever wrote them. */
sf_status sf_drafts_list(const char *path, sf_strings *drafts, sf_error *error);

/* Removes a file, or a folder of files, as far as it can. What stays is in nobody's way. */
void sf_draft_remove(const char *draft);

/* Removes all the drafts of `path`. Only the holder of its claim may. */
sf_status sf_drafts_remove(const char *path, sf_error *error);

#endif
