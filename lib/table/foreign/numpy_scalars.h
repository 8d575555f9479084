/* NumPy's scalars in a pickle, such as np.str_ and np.int64, as the plain values they stand for. */
#ifndef SF_TABLE_FOREIGN_NUMPY_SCALARS_H
#define SF_TABLE_FOREIGN_NUMPY_SCALARS_H

#include <stdbool.h>

#include "table/foreign/python.h"

/* If the instance is such a scalar, or bytes as protocols 0 to 2 write them, sets the kind and the
 * value of `plain`, whose text the caller frees. The bytes that it reads are taken off `*budget`,
 * and it returns false rather than overdraw that. */
bool sf_numpy_unwrap(const sf_python *instance, size_t *budget, sf_python *plain);

#endif
