# Tests are found by their place, and labelled with their subject:
#   SUBJECT/unit_NAME.c  cmocka tests of library code, in one process; these have the label unit too
#   SUBJECT/NAME.c       cmocka tests that run the program and check its numbers
#   SUBJECT/NAME.sh      tests of the commands and scripts as a user runs them
#   SUBJECT/NAME.py      the same in Python, often against other libraries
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

# Its own copy of the collectives has assertions in every build.
add_executable(out_of_order faults/out_of_order.c ${PROJECT_SOURCE_DIR}/lib/runtime/team.c)
target_compile_options(out_of_order PRIVATE -UNDEBUG)
target_link_libraries(out_of_order PRIVATE shardfit_library)

set(SHARDFIT_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with NumPy, h5py and XGBoost")
option(SHARDFIT_REQUIRE_TESTS "Fail a test that is skipped, wholly or in part" OFF)

function(shardfit_add_test subject name)
  add_test(NAME ${subject}/${name} COMMAND ${ARGN})
  set(environment
    SHARDFIT=$<TARGET_FILE:shardfit>
    SHARDFIT_SOURCE=${PROJECT_SOURCE_DIR}
    SHARDFIT_BUILD=${PROJECT_BINARY_DIR}
    MPIEXEC=${MPIEXEC_EXECUTABLE}
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support
    PYTHONDONTWRITEBYTECODE=1
    OMP_WAIT_POLICY=passive)
  if(SHARDFIT_SANITIZE)
    list(APPEND environment
      ASAN_OPTIONS=verify_asan_link_order=0 # some tests preload a library
      LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp:print_suppressions=0
      HWLOC_PLUGINS_PATH=/dev/null) # they leak, and are unloaded before a suppression can name them
  endif()
  set_tests_properties(${subject}/${name} PROPERTIES
    LABELS ${subject} TIMEOUT 600 ENVIRONMENT "${environment}")
  if(SHARDFIT_REQUIRE_TESTS)
    # What unittest and cmocka print when they pass over a case.
    set_tests_properties(${subject}/${name} PROPERTIES
      FAIL_REGULAR_EXPRESSION "skipped=[1-9];\\[  SKIPPED \\]")
  else()
    set_tests_properties(${subject}/${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c */*.sh */*.py)
list(FILTER tests EXCLUDE REGEX "^(support|faults)/")
if(NOT SHARDFIT_OPENCL)
  list(FILTER tests EXCLUDE REGEX "^gpu/(jobs|simulated|unit_kernels)")
endif()
foreach(test ${tests})
  get_filename_component(subject ${test} DIRECTORY)
  get_filename_component(name ${test} NAME_WE)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/${test})
  if(test MATCHES "\\.sh$")
    shardfit_add_test(${subject} ${name} bash ${path})
  elseif(test MATCHES "\\.py$")
    shardfit_add_test(${subject} ${name} ${SHARDFIT_TEST_PYTHON} ${path})
  else()
    add_executable(${subject}_${name} ${test})
    target_link_libraries(${subject}_${name} PRIVATE test_support)
    shardfit_add_test(${subject} ${name} ${subject}_${name})
  endif()
  if(name MATCHES "^unit_")
    set_property(TEST ${subject}/${name} APPEND PROPERTY LABELS unit)
  endif()
endforeach()

if(SHARDFIT_OPENCL)
  target_sources(gpu_unit_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tools/gpu-bench/synthetic.c)
  target_include_directories(gpu_unit_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tools/gpu-bench)
endif()

# The longest start first.
set_tests_properties(restart/faults cluster/slurm PROPERTIES COST 1000)
# Its clusters fill the machine, and a busier one delays their signals past Slurm's own time limits.
set_tests_properties(cluster/slurm PROPERTIES RUN_SERIAL ON)
