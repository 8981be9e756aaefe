# The core, once for each host, which ../front loads. Only this folder and ../host link MPI.
file(GLOB sources CONFIGURE_DEPENDS *.c ../host/*.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(host ${TUTTI_HOSTS})
  set(core tutti-core-${host})
  add_library(${core} MODULE ${sources})
  target_link_libraries(${core} PRIVATE tutti_report mpi_${host} ${CMAKE_DL_LIBS})
  target_link_options(${core} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${core} PROPERTIES
    LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tutti)
endforeach()
