#include "kernels/generic/set.h"
#include "kernels/sets.h"

sf_kernels sf_kernels_portable(void)
{
    return generic_set();
}
