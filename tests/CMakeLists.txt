# Tests are found by their place:
#   unit/NAME.c      cmocka tests of library code, in one process              label: unit
#   jobs/NAME.c      cmocka tests that run the program and check its numbers   label: jobs
#   scripts/NAME.sh  tests of the commands and scripts as a user runs them     label: scripts
#   peers/NAME.py    comparisons with other libraries                          label: peers
# A test that cannot run here exits 77 and is reported as skipped, or with
# SHARDFIT_REQUIRE_TESTS as failed.

add_library(test_dependencies INTERFACE)
shardfit_require(test_dependencies CMOCKA cmocka.h cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC shardfit_library test_dependencies)

# Preloaded into the program by the scripts that make its system calls fail.
add_library(faults MODULE faults/faults.c)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})

set(SHARDFIT_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with NumPy, h5py and XGBoost")
option(SHARDFIT_REQUIRE_TESTS "Fail a test that is skipped, wholly or in part" OFF)

function(shardfit_add_test label name)
  add_test(NAME ${label}/${name} COMMAND ${ARGN})
  set(environment
    SHARDFIT=$<TARGET_FILE:shardfit>
    SHARDFIT_SOURCE=${PROJECT_SOURCE_DIR}
    SHARDFIT_BUILD=${PROJECT_BINARY_DIR}
    MPIEXEC=${MPIEXEC_EXECUTABLE}
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support
    PYTHONDONTWRITEBYTECODE=1
    OMP_WAIT_POLICY=passive)
  set_tests_properties(${label}/${name} PROPERTIES
    LABELS ${label} TIMEOUT 600 ENVIRONMENT "${environment}")
  if(SHARDFIT_REQUIRE_TESTS)
    # What unittest and cmocka print when they pass over a case.
    set_tests_properties(${label}/${name} PROPERTIES
      FAIL_REGULAR_EXPRESSION "skipped=[1-9];\\[  SKIPPED \\]")
  else()
    set_tests_properties(${label}/${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     unit/*.c jobs/*.c scripts/*.sh peers/*.py)
if(NOT SHARDFIT_OPENCL)
  list(FILTER tests EXCLUDE REGEX "/gpu")
endif()
foreach(test ${tests})
  get_filename_component(label ${test} DIRECTORY)
  get_filename_component(name ${test} NAME_WE)
  if(label STREQUAL "scripts")
    shardfit_add_test(${label} ${name} bash ${CMAKE_CURRENT_SOURCE_DIR}/${test})
  elseif(label STREQUAL "peers")
    shardfit_add_test(${label} ${name} ${SHARDFIT_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${test})
  else()
    add_executable(${label}_${name} ${test})
    target_link_libraries(${label}_${name} PRIVATE test_support)
    shardfit_add_test(${label} ${name} ${label}_${name})
  endif()
endforeach()

if(SHARDFIT_OPENCL)
  target_sources(unit_gpu_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tools/gpu-bench/synthetic.c)
  target_include_directories(unit_gpu_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tools/gpu-bench)
endif()

# The longest start first.
set_tests_properties(scripts/faults scripts/slurm PROPERTIES COST 1000)
