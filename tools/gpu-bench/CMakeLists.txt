# The library is named by its file, so that MPI and HDF5 do not come with it: the linker takes only
# the functions that grow trees.
add_executable(shardfit-gpu-bench main.c solo.c synthetic.c)
add_dependencies(shardfit-gpu-bench shardfit_library)
set_target_properties(shardfit-gpu-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(shardfit-gpu-bench PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(shardfit-gpu-bench SYSTEM PRIVATE
  $<TARGET_PROPERTY:shardfit_dependencies,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(shardfit-gpu-bench PRIVATE
  $<TARGET_FILE:shardfit_library> OpenMP::OpenMP_C ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS} m)
target_compile_options(shardfit_library PRIVATE -ffunction-sections -fdata-sections)
target_link_options(shardfit-gpu-bench PRIVATE LINKER:--gc-sections)
