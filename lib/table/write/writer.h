/* Writes a table as a new folder of partitions, whole or absent. Each partition is written by one
 * rank, whose threads may put its rows in any order. */
#ifndef SF_TABLE_WRITE_WRITER_H
#define SF_TABLE_WRITE_WRITER_H

#include "core/ranges.h"
#include "runtime/team.h"
#include "table/write/stored.h"

/* Partitions are numbered with five digits. */
enum { SF_MAX_PARTITIONS = 100000 };

typedef struct sf_writer sf_writer;

/* Not collective. SF_INVALID unless `folder` is absent or empty, and its name stands for no other
 * format. For refusing before long preparations. */
sf_status sf_writer_check_folder(const char *folder, sf_error *error);

/* Collective. Starts a draft beside `folder`, in place of any that a killed writer left; null on
 * failure. From here on a signal to stop makes the next call fail, so that the draft is removed. */
sf_writer *sf_writer_start(const sf_team *team, const char *folder, const sf_stored_table *table,
                           sf_error *error);

/* Not collective. The rows of this rank's partitions, each of which it must put once. */
sf_range sf_writer_share(const sf_writer *writer);

/* Not collective; threads may call it at once. Rows of other ranks are passed over. */
sf_status sf_writer_put(sf_writer *writer, uint64_t first_row, sf_stored_rows rows,
                        sf_error *error);

/* Collective. Publishes the folder and logs its size or, if `error` holds a failure on any rank,
 * removes the draft. Frees the writer either way, and accepts null. */
sf_status sf_writer_finish(sf_writer *writer, sf_error *error);

#endif
