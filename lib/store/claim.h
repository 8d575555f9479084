/* One live job's hold on an output path, through the file PATH.lock. Nothing here is collective. */
#ifndef SF_STORE_CLAIM_H
#define SF_STORE_CLAIM_H

#include "core/error.h"

typedef struct sf_claim sf_claim;

/* SF_INVALID if another live job holds the path. A hold ends with its process. On a file system
 * without flock, the holder shows that it lives by touching the file, and a successor watches the
 * file for up to half a minute before it takes over. */
sf_status sf_claim_take(const char *path, sf_claim **claim, sf_error *error);

/* Accepts null. */
void sf_claim_release(sf_claim *claim);

#endif
