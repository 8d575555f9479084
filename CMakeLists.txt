cmake_minimum_required(VERSION 3.18)
project(shardfit VERSION 0.1.0 LANGUAGES C)

option(BUILD_TESTING "Build the tests (needs cmocka)" ON)
option(SHARDFIT_WERROR "Treat warnings as errors" OFF)
option(SHARDFIT_SANITIZE "Build with AddressSanitizer, UBSan and assertions" OFF)
option(SHARDFIT_FUZZ "Build the targets of tools/fuzz (needs Clang and SHARDFIT_SANITIZE)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Else CMake pads the path in the build folder with an empty entry, which is the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# That path lacks the folders inside the project, where a prefix such as conda's may lie.
foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
  if(IS_ABSOLUTE "${prefix}" AND IS_DIRECTORY "${prefix}/lib")
    list(APPEND CMAKE_INSTALL_RPATH "${prefix}/lib")
  endif()
endforeach()

include(tools/cmake/Flags.cmake)
include(tools/cmake/Dependencies.cmake)
include(tools/cmake/Kernels.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS lib/*.c)
list(FILTER library_sources EXCLUDE REGEX "/lib/kernels/")
include(tools/cmake/Export.cmake)
include(tools/cmake/OpenCL.cmake)
add_library(shardfit_library STATIC ${library_sources} ${kernel_sources})
target_include_directories(shardfit_library PUBLIC lib)
target_compile_definitions(shardfit_library PUBLIC SF_VERSION="${PROJECT_VERSION}")
target_link_libraries(shardfit_library PUBLIC shardfit_dependencies)

file(GLOB app_sources CONFIGURE_DEPENDS app/*.c)
add_executable(shardfit ${app_sources})
target_link_libraries(shardfit PRIVATE shardfit_library)

# Measures the hardware's limits for tools/bench. Not installed.
add_executable(floor tools/lib/bench/floor.c)
target_link_libraries(floor PRIVATE shardfit_library)

# Preloaded by tools/bench and by tests, to delay and count calls on files. Not installed.
add_library(latency MODULE tools/lib/bench/latency.c)
target_link_libraries(latency PRIVATE ${CMAKE_DL_LIBS})

# The sanitizers keep every function, and so would bring MPI and HDF5 into that program.
if(SHARDFIT_OPENCL AND NOT SHARDFIT_SANITIZE)
  add_subdirectory(tools/gpu-bench)
endif()

include(tools/cmake/Install.cmake)
include(tools/cmake/Fuzzing.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
