# Defines the target shardfit_scalapack: ScaLAPACK with its BLACS, LAPACK and BLAS, all with 32-bit
# integers. MPI must have been found.

set(scalapack_sources standalone libsci mkl)
set(SHARDFIT_SCALAPACK "${scalapack_sources}" CACHE STRING
    "Where to look for ScaLAPACK, in order: any of standalone, libsci and mkl")

# Each of these sets `found` to the libraries to link, if its source is there.

function(find_standalone_scalapack)
  find_library(SCALAPACK_LIBRARY NAMES scalapack-mpich scalapack
               NAMES_PER_DIR HINTS ENV LIBRARY_PATH)
  if(SCALAPACK_LIBRARY)
    find_package(LAPACK REQUIRED)
    set(found ${SCALAPACK_LIBRARY} ${LAPACK_LINKER_FLAGS} ${LAPACK_LIBRARIES} PARENT_SCOPE)
  endif()
endfunction()

# Cray's module names the folder for the loaded compiler. The ending _mp marks OpenMP.
function(find_libsci_scalapack)
  set(names sci_gnu sci_cray sci_intel sci_aocc sci_amd sci_nvidia)
  list(TRANSFORM names APPEND _mpi_mp OUTPUT_VARIABLE parallel_names)
  list(TRANSFORM names APPEND _mp OUTPUT_VARIABLE serial_names)
  set(places HINTS ENV CRAY_PE_LIBSCI_PREFIX_DIR ENV CRAY_LIBSCI_PREFIX_DIR PATH_SUFFIXES lib)
  find_library(LIBSCI_MPI_LIBRARY NAMES ${parallel_names} ${places})
  if(LIBSCI_MPI_LIBRARY)
    find_library(LIBSCI_LIBRARY NAMES ${serial_names} ${places} REQUIRED)
    set(found ${LIBSCI_MPI_LIBRARY} ${LIBSCI_LIBRARY} PARENT_SCOPE)
  endif()
endfunction()

# MKL has a BLACS for Open MPI, and one for Intel MPI that suits every MPI of MPICH's family. Its
# threads must be those of the compiler's OpenMP.
function(find_mkl_scalapack)
  find_library(MKL_SCALAPACK_LIBRARY mkl_scalapack_lp64
               HINTS ENV MKLROOT ENV LIBRARY_PATH PATH_SUFFIXES lib lib/intel64)
  if(NOT MKL_SCALAPACK_LIBRARY)
    return()
  endif()
  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  check_symbol_exists(OPEN_MPI mpi.h mpi_is_open_mpi)
  set(blacs blacs_intelmpi_lp64)
  if(mpi_is_open_mpi)
    set(blacs blacs_openmpi_lp64)
  endif()
  set(threads intel_thread)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    set(threads gnu_thread)
  endif()

  get_filename_component(folder ${MKL_SCALAPACK_LIBRARY} DIRECTORY)
  set(libraries ${MKL_SCALAPACK_LIBRARY})
  foreach(part intel_lp64 ${threads} core ${blacs})
    find_library(MKL_${part}_LIBRARY mkl_${part} PATHS ${folder} NO_DEFAULT_PATH REQUIRED)
    list(APPEND libraries ${MKL_${part}_LIBRARY})
  endforeach()
  # The parts call each other in circles, and do not say so.
  set(found -Wl,--push-state,--no-as-needed,--start-group ${libraries} -Wl,--end-group,--pop-state
            ${CMAKE_DL_LIBS} PARENT_SCOPE)
endfunction()

set(found "")
foreach(source ${SHARDFIT_SCALAPACK})
  if(NOT source IN_LIST scalapack_sources)
    message(FATAL_ERROR "SHARDFIT_SCALAPACK is '${source}'; it takes standalone, libsci or mkl.")
  endif()
  cmake_language(CALL find_${source}_scalapack)
  if(found)
    message(STATUS "Found ScaLAPACK (${source}): ${found}")
    break()
  endif()
endforeach()
if(NOT found)
  message(FATAL_ERROR "No ScaLAPACK was found (${SHARDFIT_SCALAPACK}). Load a module of ScaLAPACK, "
                      "Cray LibSci or Intel MKL, or name a library with -DSCALAPACK_LIBRARY.")
endif()
add_library(shardfit_scalapack INTERFACE)
target_link_libraries(shardfit_scalapack INTERFACE ${found})
