#include "store/seal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/memory.h"
#include "store/disk/files.h"

/* "\nshardfit xxh3 " + 16 hexadecimal digits + "\n". */
enum { SEAL_BYTES = 32, STEP_BYTES = 1 << 18 };

/* Makes the seal for all but the last `kept` bytes, and leaves those, or as many as there are, in
 * `tail`. */
static sf_status read_through(const char *path, size_t kept, char seal[SEAL_BYTES + 1], char *tail,
                              sf_error *error)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream) return sf_fail(error, SF_FAILED, "cannot open %s: %s", path, strerror(errno));
    XXH3_state_t *hash = sf_allocated(XXH3_createState());
    XXH3_64bits_reset(hash);
    char *bytes = sf_alloc(STEP_BYTES + kept, 1);
    for (size_t held = 0, got;
         (got = fread(bytes + held, 1, STEP_BYTES, stream)) > 0 && !ferror(stream);) {
        const size_t hashed = held + got - sf_min(held + got, kept);
        XXH3_64bits_update(hash, bytes, hashed);
        held += got - hashed;
        memmove(bytes, bytes + hashed, held);
    }
    if (ferror(stream)) sf_fail(error, SF_FAILED, "cannot read %s: %s", path, strerror(errno));
    snprintf(seal, SEAL_BYTES + 1, "\nshardfit xxh3 %016" PRIx64 "\n",
             (uint64_t)XXH3_64bits_digest(hash));
    memcpy(tail, bytes, kept);
    free(bytes);
    XXH3_freeState(hash);
    fclose(stream);
    return error->status;
}

sf_status sf_seal_add(const char *path, sf_error *error)
{
    char seal[SEAL_BYTES + 1];
    return read_through(path, 0, seal, seal, error)
               ? error->status
               : sf_file_write(path, true, seal, SEAL_BYTES, error);
}

sf_status sf_seal_check(const char *path, bool *whole, sf_error *error)
{
    char seal[SEAL_BYTES + 1] = "", tail[SEAL_BYTES] = "";
    *whole = read_through(path, SEAL_BYTES, seal, tail, error) == SF_OK &&
             memcmp(seal, tail, SEAL_BYTES) == 0;
    return error->status;
}
