# Adds to library_sources the text that `export --format c` copies into a model.

file(GLOB runtime_parts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/export/c/runtime/*.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runtime_parts})
set(lenders "")
foreach(part ${runtime_parts})
  file(STRINGS ${part} lines REGEX "^@borrow ")
  list(TRANSFORM lines REPLACE "^@borrow ([^ ]+) .*" "${PROJECT_SOURCE_DIR}/lib/\\1")
  list(APPEND lenders ${lines})
endforeach()

set(runtime ${PROJECT_BINARY_DIR}/c_runtime.c)
add_custom_command(OUTPUT ${runtime} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/lib -DOUTPUT=${runtime}
          -P ${CMAKE_CURRENT_LIST_DIR}/Runtime.cmake
  DEPENDS ${runtime_parts} ${lenders} ${CMAKE_CURRENT_LIST_DIR}/Runtime.cmake)
list(APPEND library_sources ${runtime})
