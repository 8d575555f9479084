# Sets kernel_sources. Only the files in the folders avx2 and avx512 get instruction-set flags, and
# only x86-64 builds them, so one binary runs on every CPU of its architecture.

set(kernel_folder ${CMAKE_CURRENT_LIST_DIR}/../../lib/kernels)
file(GLOB kernel_sources CONFIGURE_DEPENDS ${kernel_folder}/*.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB avx2_sources CONFIGURE_DEPENDS ${kernel_folder}/avx2/*.c)
  file(GLOB avx512_sources CONFIGURE_DEPENDS ${kernel_folder}/avx512/*.c)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS
    "-mavx2;-mfma;-mbmi2;-mf16c")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
    "-mavx512f;-mavx512dq;-mavx512bw;-mavx512vl;-mfma;-mbmi2;-mprefer-vector-width=512")
  list(APPEND kernel_sources ${avx2_sources} ${avx512_sources})
endif()
