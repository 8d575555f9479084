#!/bin/bash
# CMake finds ScaLAPACK in Intel MKL and Cray LibSci. Empty files stand in for their libraries.
# shellcheck source=tests/support/common.sh
source "$SHARDFIT_SOURCE/tests/support/common.sh"

# configure STATUS SOURCES MPI [NAME=VALUE...]: with the mpi.h in the folder MPI.
configure() {
    rm -f build/CMakeCache.txt
    expect "$1" env --unset=MKLROOT --unset=CRAY_PE_LIBSCI_PREFIX_DIR \
        --unset=CRAY_LIBSCI_PREFIX_DIR "${@:4}" cmake -S . -B build "-DSHARDFIT_SCALAPACK=$2" \
        "-DMPI=$scratch/$3" "-DSOURCE=$SHARDFIT_SOURCE"
}

mkl_comes_with_the_blacs_of_the_mpi() {
    configure 0 "libsci;mkl" mpich "MKLROOT=$scratch/mkl"
    said "Found ScaLAPACK (mkl)" out.txt
    said libmkl_blacs_intelmpi_lp64.so out.txt
    configure 0 mkl openmpi "MKLROOT=$scratch/mkl"
    said libmkl_blacs_openmpi_lp64.so out.txt
}

libsci_is_found_through_its_module() {
    configure 0 "libsci;mkl" mpich "CRAY_LIBSCI_PREFIX_DIR=$scratch/libsci" "MKLROOT=$scratch/mkl"
    said "$scratch/libsci/lib/libsci_gnu_mpi_mp.so;$scratch/libsci/lib/libsci_gnu_mp.so" out.txt
}

a_source_that_is_absent_is_named() {
    configure 1 libsci mpich
    said "No ScaLAPACK was found (libsci)"
}

mkdir -p mkl/lib/intel64 libsci/lib mpich openmpi
touch mkl/lib/intel64/libmkl_{{scalapack,intel,blacs_{intel,open}mpi}_lp64,{gnu,intel}_thread,core}.so
touch libsci/lib/libsci_gnu{,_mpi}{,_mp}.so
echo '#define MPICH 1' >mpich/mpi.h
echo '#define OPEN_MPI 1' >openmpi/mpi.h
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(probe C)
add_library(MPI::MPI_C INTERFACE IMPORTED)
target_include_directories(MPI::MPI_C INTERFACE ${MPI})
include(${SOURCE}/tools/cmake/ScaLAPACK.cmake)
END

check_all mkl_comes_with_the_blacs_of_the_mpi libsci_is_found_through_its_module \
    a_source_that_is_absent_is_named
