# `make demo` builds for one MPI only, to be quick.
list(GET TUTTI_HOSTS 0 host)
add_executable(heat heat.c)
target_link_libraries(heat PRIVATE mpi_${host} m)
set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_custom_target(demo USES_TERMINAL VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/demo ${PROJECT_BINARY_DIR} ${TUTTI_MPIRUN_${host}})
add_dependencies(demo heat tutti bench-${host})
