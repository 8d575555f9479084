# Adds the GPU back end to library_sources, or else its refusal. Only OpenCL's headers are needed,
# since the program loads the library when a job asks for a card.

find_path(OPENCL_INCLUDE_DIR CL/cl.h HINTS ENV CPATH)
if(NOT DEFINED SHARDFIT_OPENCL AND OPENCL_INCLUDE_DIR)
  set(SHARDFIT_OPENCL ON)
elseif(SHARDFIT_OPENCL AND NOT OPENCL_INCLUDE_DIR)
  message(FATAL_ERROR "SHARDFIT_OPENCL needs CL/cl.h; name its folder with -DOPENCL_INCLUDE_DIR.")
endif()

if(NOT SHARDFIT_OPENCL)
  message(STATUS "Building without OpenCL: [trees] device = gpu will be refused")
  list(FILTER library_sources EXCLUDE REGEX "/lib/(opencl/[^/]*|trees/gpu/[^/]*)$")
  list(APPEND library_sources lib/trees/gpu/absent.c)
  return()
endif()

# Each comes after those that it uses.
set(program_files
  kernels/opencl/prelude.cl core/bits.h core/elementary.h kernels/tree_types.h kernels/losses.h
  kernels/score.h kernels/choice.h kernels/sampling.h kernels/generic/lanes.h
  kernels/opencl/calls.h kernels/opencl/losses.cl kernels/opencl/rows.cl
  kernels/opencl/histograms.cl kernels/opencl/search.cl)
list(JOIN program_files "," joined_files)
list(TRANSFORM program_files PREPEND ${PROJECT_SOURCE_DIR}/lib/)
set(embedded ${PROJECT_BINARY_DIR}/opencl_source.c)
add_custom_command(OUTPUT ${embedded} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/lib -DFILES=${joined_files}
          -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
  DEPENDS ${program_files} ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake)

list(FILTER library_sources EXCLUDE REGEX "/lib/trees/gpu/absent\\.c$")
list(APPEND library_sources ${embedded})
target_include_directories(shardfit_dependencies SYSTEM INTERFACE ${OPENCL_INCLUDE_DIR})
target_link_libraries(shardfit_dependencies INTERFACE ${CMAKE_DL_LIBS})
