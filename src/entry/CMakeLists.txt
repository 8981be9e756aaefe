# The library, once for each host. Only this folder and ../host get MPI's flags.
file(GLOB sources CONFIGURE_DEPENDS *.c ../host/*.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(host ${TUTTI_HOSTS})
  add_library(tutti-${host} SHARED ${sources})
  target_link_libraries(tutti-${host} PRIVATE tutti_report mpi_${host} ${CMAKE_DL_LIBS})
  target_link_options(tutti-${host} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(tutti-${host} PROPERTIES LINK_DEPENDS ${exports})
endforeach()
