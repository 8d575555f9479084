/* Records as HDF5 files. The root's attributes say what a file holds, and in which format. */
#ifndef SF_STORE_ARCHIVE_H
#define SF_STORE_ARCHIVE_H

#include <hdf5.h>

#include "runtime/team.h"
#include "store/disk/claim.h"
#include "store/record.h"

/* The format that is written. Earlier ones are read too: whoever loads a dataset that a later
 * format added takes its absence for what the earlier format meant. */
enum { SF_FORMAT_VERSION = 4 };

/* The attribute of a dataset that is to be read piece by piece. */
#define SF_BULK_MARK "bulk"

typedef enum { SF_FOREIGN, SF_RESULTS, SF_CHECKPOINT, SF_PREDICTIONS } sf_content;

const char *sf_content_name(sf_content content);

/* Not collective. What the file at `path` holds; SF_FOREIGN if it is not shardfit's. */
sf_status sf_archive_identify(const char *path, sf_content *content, sf_error *error);

/* The same, with SF_FOREIGN for any failure. */
sf_content sf_archive_content(const char *path);

/* Collective; rank 0 writes its own record, whose bulk arrays all ranks hold, under its `claim`.
 * Replaces `path` in one step. A checkpoint is sealed; results keep what users added to those that
 * they replace. */
sf_status sf_archive_publish(const sf_team *team, const sf_claim *claim, const char *path,
                             sf_content content, const sf_record *record, sf_error *error);

/* Collective: rank 0 reads the file for all. With a null `team`, for one process alone.
 * A checkpoint whose seal is broken is SF_DAMAGED. What users added to results is passed over. */
sf_status sf_archive_read(const sf_team *team, const char *path, sf_content content,
                          sf_record **record, sf_error *error);

/* Not collective. Results, with those of users' additions that a record can hold. */
sf_status sf_archive_read_with_additions(const char *path, sf_record **record, sf_error *error);

/* Not collective. Writes the root's attributes and `record` to an open file. Each array of texts
 * has one width if they are to be `fixed_texts`. */
bool sf_archive_put(hid_t file, sf_content content, const sf_record *record, bool fixed_texts);

#endif
