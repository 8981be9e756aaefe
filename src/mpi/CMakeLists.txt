# The core, once for each host, which the front loads.
add_subdirectory(front)
file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX /mpi/front/[^/]*$)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/interpose/exports.map)
foreach(host ${TUTTI_HOSTS})
  set(core tutti-core-${host})
  add_library(${core} MODULE ${sources})
  target_link_libraries(${core} PRIVATE tutti_diagnostics mpi_${host} ${CMAKE_DL_LIBS})
  target_link_options(${core} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${core} PROPERTIES
    LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tutti)
endforeach()
