/* What users add to their results, such as notes and datasets of their own, outlives the replacing
 * of the file. */
#ifndef SF_STORE_ADDITIONS_H
#define SF_STORE_ADDITIONS_H

#include "core/error.h"

/* Not collective. Copies the additions to the results at `path`, if there are results that open,
 * into those at `draft`. If it cannot copy all, it gives the old file a second name and logs it. */
sf_status sf_additions_carry(const char *path, const char *draft, sf_error *error);

#endif
