/* A file that all ranks write at once, but never two of them in one page.
 *
 * An NFS client may send a whole page for a write to a part of it, and so undo what another host
 * wrote there. Here a thread writes only the pages that it has filled alone. The edges that are
 * left over go to one rank for each page, which is rank 0 at the ends of a region. Rank 0 may
 * therefore write whatever lies between the regions. */
#ifndef SF_STORE_DISK_PAGES_H
#define SF_STORE_DISK_PAGES_H

#include "core/ranges.h"
#include "runtime/team.h"

typedef struct sf_pages sf_pages;

/* Collective. Opens a file that exists, which messages call `name`. `regions` are ranges of its
 * bytes; they and `name` must outlive `*pages`, which must be closed whatever the outcome. */
sf_status sf_pages_open(const sf_team *team, const char *path, const char *name,
                        const sf_range *regions, size_t region_count, sf_pages **pages,
                        sf_error *error);

/* Not collective; threads may call it at once. `offset` counts from the start of the region. No
 * byte may be put twice. A thread should go through a region in order, as each jump leaves edges in
 * memory until the next sync. */
sf_status sf_pages_put(sf_pages *pages, size_t thread, size_t region, int64_t offset,
                       const void *data, size_t bytes, sf_error *error);

/* Collective. Brings all that was put to the disk, and adds its checksum to `*checksum`. Checksums
 * add, so they depend on no order or cut. */
sf_status sf_pages_sync(sf_pages *pages, uint64_t *checksum, sf_error *error);

/* Not collective. Drops what was not synced. Accepts null. */
sf_status sf_pages_close(sf_pages *pages, sf_error *error);

/* Not collective. Reads some bytes of a file, and adds their checksum to `*checksum`. */
sf_status sf_pages_read_back(const char *path, const sf_ranges *bytes, uint64_t *checksum,
                             sf_error *error);

#endif
