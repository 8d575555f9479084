#ifndef SF_KERNELS_GENERIC_LANES_H
#define SF_KERNELS_GENERIC_LANES_H

#include "kernels/kernels.h"

/* For a body that must be compiled anew for each constant argument. */
#define SF_SPECIALISED static inline __attribute__((always_inline))

/* Of the widest registers that the file is compiled for. */
#if defined __AVX512F__
#define SF_VECTOR_BYTES 64
#elif defined __AVX2__
#define SF_VECTOR_BYTES 32
#else
#define SF_VECTOR_BYTES 16
#endif

/* The one order in which every set adds its partial sums. */
static inline double sum_lanes(const double lane[SF_LANES])
{
    return ((lane[0] + lane[4]) + (lane[2] + lane[6])) +
           ((lane[1] + lane[5]) + (lane[3] + lane[7]));
}

#endif
