/* One live job's hold on an output path, through the file .NAME.lock beside it.
 *
 * Locks cannot be relied on: some file systems have none, and on others a lock is seen on its own
 * host alone. So the file names its holder, who also touches it every few seconds. A holder that
 * was taken for dead, having been suspended, finds another name there and publishes nothing more.
 * Nothing here is collective. */
#ifndef SF_STORE_DISK_CLAIM_H
#define SF_STORE_DISK_CLAIM_H

#include <stddef.h>

#include "core/error.h"

typedef struct sf_claim sf_claim;

/* Creates the folder of `path`, claims the file that `path` leads to, and removes the drafts that
 * earlier holders left of it. SF_INVALID if another live job holds it. A holder that died on this
 * host gives way at once, and one on another host after half a minute of silence; a signal that is
 * caught meanwhile is SF_STOPPED. Release `*claim` whatever the outcome. */
sf_status sf_claim_take(const char *path, sf_claim **claim, sf_error *error);

/* SF_INVALID if the claim has passed to another job. */
sf_status sf_claim_check(const sf_claim *claim, sf_error *error);

/* Syncs the file or folder `draft`, checks the claim, renames the draft to `path`, and syncs the
 * folder that holds it. `path` is the claimed one, or a checkpoint on the way to it. A file that is
 * replaced hands down its permissions. */
sf_status sf_claim_publish(const sf_claim *claim, const char *draft, const char *path,
                           sf_error *error);

/* Removes a draft after a failure. If the claim is lost, that becomes the failure, since its new
 * holder took the draft away. */
void sf_claim_discard(const sf_claim *claim, const char *draft, sf_error *error);

/* Accepts null. */
void sf_claim_release(sf_claim *claim);

/* Takes the claim, has `write` create a draft, replaces the file with that in one step, and
 * releases the claim. */
typedef sf_status sf_draft_writer(const void *context, const char *draft, sf_error *error);
sf_status sf_claim_and_create(const char *path, sf_draft_writer *write, const void *context,
                              sf_error *error);

/* The same for a file of these bytes. */
sf_status sf_claim_and_write(const char *path, const void *data, size_t bytes, sf_error *error);

#endif
