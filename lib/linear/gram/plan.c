#include "linear/gram/plan.h"

#include <stdlib.h>

#include "core/memory.h"

sf_gram_moments sf_gram_moments_create(size_t count)
{
    return (sf_gram_moments){0, sf_alloc(count, sizeof(double)), sf_alloc(count, sizeof(double)),
                             sf_alloc(count, sizeof(double)), sf_alloc(count, sizeof(double))};
}

void sf_gram_moments_free(sf_gram_moments *moments)
{
    free(moments->means);
    free(moments->variances);
    free(moments->squares);
    free(moments->rounded_squares);
}
