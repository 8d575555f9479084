# Defines the target shardfit_dependencies. A site's modules are found through PATH and
# CMAKE_PREFIX_PATH; each library can also be named with -D<NAME>_LIBRARY and -D<NAME>_INCLUDE_DIR.

add_library(shardfit_dependencies INTERFACE)

function(shardfit_require target name header)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ENV CPATH PATH_SUFFIXES lib${ARGV3} REQUIRED)
  find_library(${name}_LIBRARY NAMES ${ARGN} HINTS ENV LIBRARY_PATH REQUIRED)
  target_include_directories(${target} SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
endfunction()

# Debian installs several MPIs side by side, and plain `mpicc` may be Open MPI's. Take its MPICH
# builds of everything, unless the user or a loaded module has put another MPI first.
find_program(first_mpicc NAMES mpicc.mpich mpicc NAMES_PER_DIR)
if(NOT MPI_C_COMPILER)
  set(MPI_C_COMPILER ${first_mpicc} CACHE FILEPATH "MPI compiler wrapper" FORCE)
endif()
if(MPI_C_COMPILER MATCHES "\\.mpich$")
  set(MPI_EXECUTABLE_SUFFIX .mpich)
  # By its folder, since HDF5's compiler wrapper fails in a build path with a space.
  if(NOT HDF5_ROOT AND NOT DEFINED ENV{HDF5_ROOT})
    set(HDF5_ROOT /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/hdf5/mpich)
  endif()
  set(HDF5_NO_FIND_PACKAGE_CONFIG_FILE ON)
endif()
find_package(MPI REQUIRED COMPONENTS C)
# Debian's wrapper passes on the link-time optimisation flags that MPICH itself was built with.
set_property(TARGET MPI::MPI_C PROPERTY INTERFACE_COMPILE_OPTIONS "")

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial. Load a parallel build, made "
                      "with the same MPI, or name it with -DHDF5_ROOT.")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/ScaLAPACK.cmake)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)

target_link_libraries(shardfit_dependencies INTERFACE
  hdf5::hdf5_hl HDF5::HDF5 shardfit_scalapack MPI::MPI_C OpenMP::OpenMP_C ZLIB::ZLIB m)
shardfit_require(shardfit_dependencies HWLOC hwloc.h hwloc)
shardfit_require(shardfit_dependencies INIH ini.h inih)
shardfit_require(shardfit_dependencies XXHASH xxhash.h xxhash)
shardfit_require(shardfit_dependencies DEFLATE libdeflate.h deflate)
shardfit_require(shardfit_dependencies LZF lzf.h lzf)
shardfit_require(shardfit_dependencies ZSTD zstd.h zstd)
shardfit_require(shardfit_dependencies LZ4 lz4.h lz4)
shardfit_require(shardfit_dependencies BLOSC blosc.h blosc)
shardfit_require(shardfit_dependencies SZIP szlib.h sz)
shardfit_require(shardfit_dependencies CSV csv.h csv)
shardfit_require(shardfit_dependencies JANSSON jansson.h jansson)
shardfit_require(shardfit_dependencies UTF8PROC utf8proc.h utf8proc)

# The C library has iconv, but a prefix that brings its own also brings the header that is found.
find_library(ICONV_LIBRARY iconv HINTS ENV LIBRARY_PATH)
if(ICONV_LIBRARY)
  target_link_libraries(shardfit_dependencies INTERFACE ${ICONV_LIBRARY})
endif()

# Debian's inih takes its line limit at run time; upstream's is fixed when it is built.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${INIH_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${INIH_LIBRARY})
check_symbol_exists(ini_max_line ini.h inih_is_configurable)
if(inih_is_configurable)
  target_compile_definitions(shardfit_dependencies INTERFACE SF_INIH_IS_CONFIGURABLE)
endif()
