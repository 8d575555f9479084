/* The OpenCL calls that this folder makes. They are looked up when first wanted, so that the
 * program starts on a machine without OpenCL. */
#ifndef SF_OPENCL_API_H
#define SF_OPENCL_API_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "core/error.h"

typedef struct {
    __typeof__(clGetPlatformIDs) *get_platforms;
    __typeof__(clGetDeviceIDs) *get_devices;
    __typeof__(clGetDeviceInfo) *get_device_info;
    __typeof__(clCreateContext) *create_context;
    __typeof__(clReleaseContext) *release_context;
    __typeof__(clCreateCommandQueue) *create_queue;
    __typeof__(clReleaseCommandQueue) *release_queue;
    __typeof__(clCreateProgramWithSource) *create_program;
    __typeof__(clBuildProgram) *build_program;
    __typeof__(clGetProgramBuildInfo) *get_build_info;
    __typeof__(clReleaseProgram) *release_program;
    __typeof__(clCreateKernel) *create_kernel;
    __typeof__(clSetKernelArg) *set_argument;
    __typeof__(clReleaseKernel) *release_kernel;
    __typeof__(clCreateBuffer) *create_buffer;
    __typeof__(clReleaseMemObject) *release_buffer;
    __typeof__(clEnqueueMapBuffer) *map;
    __typeof__(clEnqueueUnmapMemObject) *unmap;
    __typeof__(clEnqueueFillBuffer) *fill;
    __typeof__(clEnqueueWriteBuffer) *write;
    __typeof__(clEnqueueReadBuffer) *read;
    __typeof__(clEnqueueNDRangeKernel) *launch;
    __typeof__(clFinish) *finish;
    __typeof__(clGetEventProfilingInfo) *get_event_time;
    __typeof__(clReleaseEvent) *release_event;
} sf_opencl_api;

/* The library stays loaded, since drivers leave threads behind. */
sf_status sf_opencl_load(sf_opencl_api *api, sf_error *error);

#endif
