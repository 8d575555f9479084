/* Whether all ranks have come to the same collective. Ranks that have not would hang, or take each
 * other's bytes for their own. */
#ifndef SF_RUNTIME_ORDER_H
#define SF_RUNTIME_ORDER_H

#include <mpi.h>

#include "core/error.h"

typedef struct {
    const char *name;
    size_t bytes;     /* that must be the same on every rank, or 0 */
    const void *site; /* the address in the caller to which it returns */
} sf_call;

/* Collective. Fails on every rank, and names two of the calls, unless they all have one name and
 * size. In a build with AddressSanitizer, which can tell the line of an address, they must also
 * come from one line. */
sf_status sf_calls_compare(MPI_Comm comm, sf_call call, sf_error *error);

#endif
