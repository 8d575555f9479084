#include "runtime/order.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runtime/waiting.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

enum { TEXT_BYTES = 512 };

/* Returns the lowest rank whose text is not that of rank 0, or else 0. */
static size_t gather_and_compare(MPI_Comm comm, const char own[TEXT_BYTES], size_t ranks,
                                 char (*texts)[TEXT_BYTES])
{
    MPI_Request request;
    MPI_Iallgather(own, TEXT_BYTES, MPI_CHAR, texts, TEXT_BYTES, MPI_CHAR, comm, &request);
    sf_await(&request);
    for (size_t rank = 1; rank < ranks; rank++)
        if (strcmp(texts[rank], texts[0]) != 0) return rank;
    return 0;
}

/* Each process has the program at an address of its own, so the site is taken from one within. */
static void describe_by_address(sf_call call, char text[TEXT_BYTES])
{
    const uintptr_t offset = (uintptr_t)call.site - (uintptr_t)sf_calls_compare;
    snprintf(text, TEXT_BYTES, "%s %zu %jx", call.name, call.bytes, (uintmax_t)offset);
}

static void describe_by_line(sf_call call, char text[TEXT_BYTES])
{
    char size[48] = "", line[TEXT_BYTES / 2] = "";
    if (call.bytes) snprintf(size, sizeof size, " of %zu bytes", call.bytes);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_symbolize_pc((void *)call.site, ", called by %f at %s:%l", line, sizeof line);
#endif
    snprintf(text, TEXT_BYTES, "%s%s%s", call.name, size, line);
}

/* Equal addresses settle it quickly. Unequal ones prove nothing, as the compiler may have made
 * several copies of one call. */
sf_status sf_calls_compare(MPI_Comm comm, sf_call call, sf_error *error)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    char own[TEXT_BYTES] = "", (*texts)[TEXT_BYTES] = sf_alloc((size_t)ranks, TEXT_BYTES);
    describe_by_address(call, own);
    size_t other = gather_and_compare(comm, own, (size_t)ranks, texts);
    if (other) {
        describe_by_line(call, own);
        other = gather_and_compare(comm, own, (size_t)ranks, texts);
    }
    if (other)
        sf_fail(error, SF_FAILED,
                "the ranks are at different collectives, which is a bug in shardfit: rank 0 is at "
                "%s; rank %zu is at %s",
                texts[0], other, texts[other]);
    free(texts);
    return error->status;
}
