# The targets of tools/fuzz. A build for the tests only compiles them, so that they stay current.

file(GLOB fuzz_sources ${PROJECT_SOURCE_DIR}/tools/lib/fuzz/*.c)

# The library's calls to the functions named last go to the target's STAND_IN for each.
function(shardfit_add_fuzzer name sources)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/tools/lib/fuzz/)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  add_executable(fuzz_${name} ${sources})
  target_link_libraries(fuzz_${name} PRIVATE shardfit_library)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer ${ARGN})
endfunction()

if(SHARDFIT_FUZZ)
  shardfit_add_fuzzer(job_files job_files.c)
  shardfit_add_fuzzer(chunks chunks.c)
  shardfit_add_fuzzer(expressions expressions.c)
  shardfit_add_fuzzer(csv csv.c sf_writer_start sf_writer_share sf_writer_put sf_writer_finish)
  shardfit_add_fuzzer(matrices matrices.c)
  shardfit_add_fuzzer(cubes cubes.c)
  shardfit_add_fuzzer(results "results.c;edits.c" sf_archive_read sf_archive_publish fsync)
  shardfit_add_fuzzer(checkpoints "checkpoints.c;edits.c" sf_archive_read sf_archive_publish fsync)
elseif(BUILD_TESTING)
  add_library(fuzz_objects OBJECT ${fuzz_sources})
  target_link_libraries(fuzz_objects PRIVATE shardfit_library)
endif()
