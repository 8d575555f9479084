/* What the C library gives the shared headers. The program is this file and those that follow it in
 * tools/cmake/OpenCL.cmake, joined without their #include lines. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

#define uint8_t uchar
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong
#define UINT64_C(number) number##UL
#define UINT64_MAX ULONG_MAX

#define SF_LOCAL local

/* Every item reaches every barrier. PoCL miscompiles even a whole group's return before one. */
#define SF_KERNEL kernel __attribute__((reqd_work_group_size(SF_GROUP_ITEMS, 1, 1))) void
