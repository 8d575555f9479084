/* The OpenCL devices that this process can use. Nothing here is collective. */
#ifndef SF_OPENCL_CARDS_H
#define SF_OPENCL_CARDS_H

#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

typedef enum { SF_OPENCL_GPU, SF_OPENCL_CPU } sf_opencl_kind;

typedef struct {
    void *id; /* a cl_device_id */
    char name[128];
    char address[16];  /* on the PCI bus, as in 0000:3b:00.0; empty if the driver does not say */
    uint64_t identity; /* the same in every process of a host */
    size_t units;      /* that each run work-groups */
    double bytes, largest_buffer;
} sf_card;

/* From SHARDFIT_OPENCL_DEVICE. */
sf_status sf_opencl_wanted_kind(sf_opencl_kind *kind, sf_error *error);

/* Lists up to `most` cards that have doubles and 64-bit atomics, and fails if there is none. They
 * are of one driver, that with the most compute units, since two drivers may show the same card. */
sf_status sf_opencl_find_cards(sf_opencl_kind kind, sf_card *cards, size_t most, size_t *count,
                               sf_error *error);

#endif
