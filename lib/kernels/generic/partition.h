#ifndef SF_KERNELS_GENERIC_PARTITION_H
#define SF_KERNELS_GENERIC_PARTITION_H

#include <string.h>

#include "kernels/kernels.h"

/* Partitions the rows from `first` on. Of those before, `left` are in place and the rest in the
 * spares. Writes each row to both sides and advances one, since a branch here would be
 * unpredictable. */
static inline size_t finish_partition(const uint8_t *column, const sf_bin_set *goes_left,
                                      size_t first, size_t left, size_t count, uint16_t *indices,
                                      sf_gradient *gradients, uint16_t *restrict spare_indices,
                                      sf_gradient *restrict spare_gradients)
{
    for (size_t i = first; i < count; i++) {
        const uint16_t index = indices[i];
        const sf_gradient gradient = gradients[i];
        indices[left] = spare_indices[i - left] = index;
        gradients[left] = spare_gradients[i - left] = gradient;
        left += sf_bin_set_has(goes_left, column[index]);
    }
    memcpy(indices + left, spare_indices, (count - left) * sizeof *indices);
    memcpy(gradients + left, spare_gradients, (count - left) * sizeof *gradients);
    return left;
}

static inline size_t generic_partition(const uint8_t *column, const sf_bin_set *goes_left,
                                       size_t count, uint16_t *indices, sf_gradient *gradients,
                                       uint16_t *spare_indices, sf_gradient *spare_gradients)
{
    return finish_partition(column, goes_left, 0, 0, count, indices, gradients, spare_indices,
                            spare_gradients);
}

static inline void generic_settle(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                                  const uint16_t *indices, const double values[2],
                                  double *restrict margins)
{
    for (size_t i = 0; i < count; i++)
        margins[indices[i]] += values[!sf_bin_set_has(goes_left, column[indices[i]])];
}

#endif
