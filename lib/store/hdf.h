/* What every user of the HDF5 library shares. Nothing here is collective.
 *
 * Parallel HDF5 is not thread-safe: inside an OpenMP region, call it, and these, only within
 * `#pragma omp critical(hdf5)`. */
#ifndef SF_STORE_HDF_H
#define SF_STORE_HDF_H

#include <hdf5.h>
#include <stdbool.h>

#include "core/error.h"
#include "core/text.h"

/* Call before any other use of HDF5, and before MPI starts: else MPI_Finalize shuts HDF5 down,
 * which crashes after a failed write. It turns file locking off. Later calls cost nothing. */
void sf_hdf_start(void);

/* Records "MESSAGE (HDF5's own account of the call that just failed)". */
sf_status sf_hdf_fail(sf_error *error, sf_status status, const char *format, ...) SF_PRINTF(3, 4);

/* Opens a file to read, without locking it. Returns a negative id if it cannot. */
hid_t sf_hdf_open(const char *path, sf_error *error);

/* Likewise, to change a file that no one else has. */
hid_t sf_hdf_open_to_write(const char *path);

/* A read that the system refuses makes a sound file look damaged, or as if it lacked a dataset or
 * an attribute. If one was refused since sf_hdf_open, this puts SF_FAILED in the place of whatever
 * was concluded. The caller names the file. */
sf_status sf_hdf_check_reads(sf_error *error);

/* Releases an id of any kind, and keeps the account of an earlier failure. Accepts invalid ids.
 * A file that was written needs H5Fclose instead, with its result checked. */
void sf_hdf_close(hid_t id);

/* H5I_BADID for an invalid id, which keeps the account of the failure that gave it. */
H5I_type_t sf_hdf_kind(hid_t id);

/* The names in a group: in the order of their creation if the group keeps it, else in natural
 * order. */
bool sf_hdf_list(hid_t group, sf_strings *names);

/* Frees what the reading of values of variable length allocated. */
void sf_hdf_reclaim(hid_t type, hid_t space, void *values);

/* New types, for the caller to close: UTF-8 text of `width` bytes, or of any length for 0; and the
 * FALSE/TRUE enum of one byte that h5py uses. */
hid_t sf_hdf_text_type(size_t width);
hid_t sf_hdf_boolean_type(void);

/* Likewise: float64, or int64. */
hid_t sf_hdf_number_type(bool floating);

/* Reads or writes whole rows of a dataset of 1 or 2 dimensions. */
bool sf_hdf_move_rows(hid_t dataset, hid_t type, size_t first, size_t count, void *rows,
                      bool writing);

/* Attributes. Reading returns false if there is none of that name and kind. */
bool sf_hdf_read_texts(hid_t object, const char *name, sf_strings *texts);
bool sf_hdf_read_numbers(hid_t object, const char *name, double **numbers, size_t *count);
bool sf_hdf_write_text(hid_t object, const char *name, const char *text);
bool sf_hdf_write_integer(hid_t object, const char *name, int64_t value);

#endif
