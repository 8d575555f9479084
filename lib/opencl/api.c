#include "opencl/api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "core/memory.h"

#define AT(member) offsetof(sf_opencl_api, member)

static const struct {
    const char *name;
    size_t offset;
} calls[] = {
    {"clGetPlatformIDs", AT(get_platforms)},
    {"clGetDeviceIDs", AT(get_devices)},
    {"clGetDeviceInfo", AT(get_device_info)},
    {"clCreateContext", AT(create_context)},
    {"clReleaseContext", AT(release_context)},
    {"clCreateCommandQueue", AT(create_queue)},
    {"clReleaseCommandQueue", AT(release_queue)},
    {"clCreateProgramWithSource", AT(create_program)},
    {"clBuildProgram", AT(build_program)},
    {"clGetProgramBuildInfo", AT(get_build_info)},
    {"clReleaseProgram", AT(release_program)},
    {"clCreateKernel", AT(create_kernel)},
    {"clSetKernelArg", AT(set_argument)},
    {"clReleaseKernel", AT(release_kernel)},
    {"clCreateBuffer", AT(create_buffer)},
    {"clReleaseMemObject", AT(release_buffer)},
    {"clEnqueueMapBuffer", AT(map)},
    {"clEnqueueUnmapMemObject", AT(unmap)},
    {"clEnqueueFillBuffer", AT(fill)},
    {"clEnqueueWriteBuffer", AT(write)},
    {"clEnqueueReadBuffer", AT(read)},
    {"clEnqueueNDRangeKernel", AT(launch)},
    {"clFinish", AT(finish)},
    {"clGetEventProfilingInfo", AT(get_event_time)},
    {"clReleaseEvent", AT(release_event)},
};
_Static_assert(SF_COUNT(calls) * sizeof(void *) == sizeof(sf_opencl_api), "each call has a row");

sf_status sf_opencl_load(sf_opencl_api *api, sf_error *error)
{
    bool found = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL);
    /* Looking in the whole process lets a preloaded debugger or profiler take the calls. */
    for (size_t i = 0; found && i < SF_COUNT(calls); i++) {
        const void *address = dlsym(RTLD_DEFAULT, calls[i].name);
        memcpy((char *)api + calls[i].offset, &address, sizeof address);
        found = address;
    }
    return found ? SF_OK : sf_fail(error, SF_INVALID, "OpenCL cannot be loaded (%s)", dlerror());
}
