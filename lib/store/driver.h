/* The file driver through which HDF5 reads every file that we only read. HDF5 asks for metadata a
 * few hundred bytes at a time, and each call to a parallel file system takes milliseconds, so this
 * driver reads whole pages. It also tells threads where the data lies, so that they can read it
 * without HDF5. The caller holds the HDF5 lock. */
#ifndef SF_STORE_DRIVER_H
#define SF_STORE_DRIVER_H

#include <hdf5.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Any thread may read this, while HDF5 has the file open. */
typedef struct {
    int descriptor;     /* first, since HDF5 takes the whole for a descriptor */
    uint64_t serial;    /* not 0, and no other opening in this process has it */
    uint64_t base;      /* the byte from which HDF5's addresses count */
    struct stat status; /* when it was opened */
} sf_open_file;

/* The access properties that choose this driver. Do not close them. */
hid_t sf_driver_properties(void);

/* Null if another driver has the file. */
const sf_open_file *sf_driver_file(hid_t file);

typedef struct {
    uint64_t offset, bytes;   /* in the file */
    uint32_t skipped_filters; /* a bit for each */
} sf_chunk_place;

/* Finds the chunk that begins at `start`, in a dataset of such a file, and does not read it. False
 * if the chunk was never written, or if the index is damaged. */
bool sf_driver_find_chunk(hid_t dataset, const hsize_t *start, sf_chunk_place *place);

#endif
