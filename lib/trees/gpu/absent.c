/* Takes the place of the other files of this folder in a build without OpenCL. */
#include "trees/gpu/gpu.h"

static sf_status refuse(sf_error *error)
{
    return sf_fail(
        error, SF_INVALID,
        "[trees] device = gpu needs OpenCL, and this shardfit was built without it; "
        "build it with the OpenCL headers and -DSHARDFIT_OPENCL=ON, or set device = cpu");
}

sf_status sf_gpu_take(const sf_team *team, bool wanted, sf_gpu **gpu, sf_error *error)
{
    *gpu = NULL;
    if (wanted) refuse(error);
    return sf_team_agree(team, error);
}

void sf_gpu_close(sf_gpu *gpu)
{
    (void)gpu;
}

sf_status sf_gpu_check_room(const sf_gpu *gpu, const sf_gpu_extent *extent, sf_error *error)
{
    (void)gpu, (void)extent;
    return refuse(error);
}

sf_backend *sf_gpu_backend_create(const sf_gpu *gpu, const sf_shards *shards, sf_backend_plan plan,
                                  sf_error *error)
{
    (void)gpu, (void)shards, (void)plan;
    refuse(error);
    return NULL;
}
