/* One thread's reading of bytes from files, in the way that suits where they come from.
 *
 * From the page cache, small reads are the quickest, since they stay in the processor's cache. They
 * also suit a disk, since the system reads ahead of them; once a read has had to wait, the system
 * is asked to go further. Where every call waits, as for the server of a parallel file system, the
 * requester makes large requests instead, and keeps them for the reads that follow. */
#ifndef SF_TABLE_STORAGE_REQUESTS_H
#define SF_TABLE_STORAGE_REQUESTS_H

#include "core/error.h"
#include "store/driver.h"

/* What a requester keeps at the most. */
enum { SF_REQUESTER_BYTES = 32 << 20 };

/* Starts as {0}. */
typedef struct {
    size_t lanes;      /* the places that are read in turns, such as columns; 0 stands for a few */
    bool is_scattered; /* reads do not go on where they left off, so none is made larger */

    size_t bytes_read;
    size_t cold_until, remote_until; /* in those bytes: reads have waited, and all calls do */
    uint64_t sequential_file;        /* the serial of the last that was declared so */
    struct sf_extent *extents;
    size_t extent_count, extent_bytes, last_extent;
} sf_requester;

/* A run of bytes in a file. */
typedef struct {
    const sf_open_file *file;
    size_t offset, bytes;
    size_t reach; /* about how many bytes from `offset` are likely to be wanted in the end */
} sf_request;

/* A reach that takes in the bytes before the request as well, as in a heap. */
#define SF_ALL_AROUND SIZE_MAX

/* The message of a failure gives only the cause. */
sf_status sf_requester_read(sf_requester *requester, sf_request request, char *data,
                            sf_error *error);

void sf_requester_clear(sf_requester *requester);

#endif
