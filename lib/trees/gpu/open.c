/* Puts the kernels on a card, and tries its arithmetic. */
#include "trees/gpu/state.h"

#include <stdlib.h>

#include "core/memory.h"

/* Made by tools/cmake/Embed.cmake. */
extern const unsigned char sf_opencl_source[];

static const char *const kernel_names[SF_GPU_KERNEL_COUNT] = {
    [SF_GPU_PROBE] = "probe",
    [SF_GPU_EVALUATE] = "evaluate",
    [SF_GPU_SUM_SHARDS] = "sum_shards",
    [SF_GPU_SURVEY_ROWS] = "survey_rows",
    [SF_GPU_ENTER_ROWS] = "enter_rows",
    [SF_GPU_DIVIDE_ROWS] = "divide_rows",
    [SF_GPU_BUILD_HISTOGRAMS] = "build_histograms",
    [SF_GPU_SEARCH_FEATURES] = "search_features",
    [SF_GPU_CHOOSE_SPLITS] = "choose_splits",
    [SF_GPU_ADD_TREE] = "add_tree",
};

_Static_assert((int)SF_GROUP_ITEMS == (int)SF_MAX_BINS &&
                   SF_GROUP_ITEMS == SF_TEAM_ITEMS * SF_TEAM_ITEMS,
               "a group has an item for each bin, and is summed in two steps");

/* A compiler that fuses a product with a sum, though told not to, would change models in silence.
 */
static sf_status try_arithmetic(const sf_gpu *gpu, sf_error *error)
{
    const sf_probe_call call = {.seed = 1};
    uint64_t numbers[SF_GROUP_ITEMS] = {0};
    sf_card_buffer buffer;
    if (sf_queue_allocate(gpu->queue, sizeof numbers, &buffer)) {
        sf_queue_launch(
            gpu->queue,
            &(sf_launch){SF_GPU_PROBE, 1, &call, sizeof call, {buffer}, sizeof numbers});
        sf_queue_read(gpu->queue, buffer, 0, numbers, sizeof numbers);
        sf_queue_finish(gpu->queue);
    } else {
        sf_fail(error, SF_INVALID, "%s has no free memory", gpu->card.name);
    }
    for (size_t i = 0; !error->status && i < SF_GROUP_ITEMS; i++)
        if (numbers[i] != sf_probe_of(call.seed, i))
            sf_fail(error, SF_INVALID,
                    "%s does not round as the CPU does, so its trees would differ", gpu->card.name);
    sf_queue_free(gpu->queue, &buffer);
    return error->status;
}

sf_status sf_gpu_open(const sf_card *card, size_t sharers, sf_gpu **gpu, sf_error *error)
{
    sf_gpu *self = *gpu = sf_copy(&(sf_gpu){.card = *card, .sharers = sharers}, 1, sizeof *self);
    char *options = sf_format("-cl-std=CL1.2 -w -DSF_LANES=%d", SF_LANES);
    const sf_program program = {(const char *)sf_opencl_source, options, kernel_names,
                                SF_GPU_KERNEL_COUNT, SF_GROUP_ITEMS};
    sf_error cause = {0};
    sf_queue_open(card, &program, &self->queue, &cause);
    if (!cause.status) try_arithmetic(self, &cause);
    if (cause.status)
        sf_fail(error, SF_INVALID, "%s; use another card or driver, or set [trees] device = cpu",
                cause.message);
    free(options);
    return error->status;
}

void sf_gpu_close(sf_gpu *gpu)
{
    if (!gpu) return;
    sf_queue_close(gpu->queue);
    free(gpu);
}
