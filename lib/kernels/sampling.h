/* Which rows a sample by gradients takes, and with what weight. Also compiled as OpenCL C. */
#ifndef SF_KERNELS_SAMPLING_H
#define SF_KERNELS_SAMPLING_H

#include <math.h>

#include "kernels/tree_types.h"

/* A row's size is (g·g_scale)² + (h·h_scale)², rounded up to the top of its class. There are eight
 * classes for each power of two from 2⁻³² to 2³², and they are the leading bits of a float. */
enum { SF_SIZE_CLASSES = 512, SF_SIZE_CLASS_SHIFT = 20, SF_FIRST_SIZE_CLASS = (127 - 32) * 8 };

/* The survey takes so many neighbouring rows together, to read few lines of memory. */
enum { SF_SURVEY_RUN = 32 };

/* A row is taken with the chance √(size / threshold), or surely if that is above 1. */
typedef struct {
    uint64_t key;
    float g_scale, h_scale;
    float threshold;     /* 0 if the tree does not sample by gradients */
    uint32_t survey_cut; /* the runs whose draws are at most this show how sizes are spread */
} sf_gradient_sample;

typedef union {
    float value;
    uint32_t bits;
} sf_float_bits;

/* MurmurHash3's finaliser, with half of the key before each product. Every row needs one for each
 * tree, and vector units multiply 32 bits much faster than 64. Results depend on it. */
static inline uint32_t sf_draw(uint64_t key, uint32_t number)
{
    uint32_t x = number + (uint32_t)key;
    x = (x ^ x >> 16) * 0x85ebca6bU + (uint32_t)(key >> 32);
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
}

static inline float sf_size_of_class(uint32_t size_class)
{
    const uint32_t next = (SF_FIRST_SIZE_CLASS + size_class + 1) << SF_SIZE_CLASS_SHIFT;
    return (sf_float_bits){.bits = next}.value;
}

static inline uint32_t sf_size_class(sf_gradient_sample sample, sf_gradient gradient)
{
    const float g = gradient.g * sample.g_scale, h = gradient.h * sample.h_scale;
    const int32_t leading =
        (int32_t)((sf_float_bits){.value = g * g + h * h}.bits >> SF_SIZE_CLASS_SHIFT);
    const int32_t size_class = leading > SF_FIRST_SIZE_CLASS ? leading - SF_FIRST_SIZE_CLASS : 0;
    return (uint32_t)(size_class < SF_SIZE_CLASSES ? size_class : SF_SIZE_CLASSES - 1);
}

/* In these, `number` is what sf_is_sampled knows the row by. */
static inline bool sf_is_surveyed(sf_gradient_sample sample, uint64_t number)
{
    return sf_draw(~sample.key, (uint32_t)(number / SF_SURVEY_RUN)) <= sample.survey_cut;
}

static inline bool sf_is_drawn(sf_gradient_sample sample, uint32_t number, sf_gradient gradient)
{
    const float uniform = (float)(int32_t)(sf_draw(sample.key, number) >> 8) * 0x1p-24f;
    return uniform * uniform * sample.threshold < sf_size_of_class(sf_size_class(sample, gradient));
}

/* Over its chance. A gradient that this raises stays below √threshold / g_scale, and so does the
 * hessian with its own scale. In doubles, whose roots and quotients every card rounds alike. */
static inline sf_gradient sf_reweighted(sf_gradient_sample sample, sf_gradient gradient)
{
    const double ratio =
        (double)sample.threshold / (double)sf_size_of_class(sf_size_class(sample, gradient));
    const double weight = sqrt(ratio > 1 ? ratio : 1);
    return (sf_gradient){(float)(gradient.g * weight), (float)(gradient.h * weight)};
}

#endif
