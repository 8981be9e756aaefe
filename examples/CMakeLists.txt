# `make demo` builds for one MPI only, to be quick.
list(GET TUTTI_HOSTS 0 host)
add_executable(heat heat.c)
target_link_libraries(heat PRIVATE mpi_${host} m)
set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

file(WRITE ${PROJECT_BINARY_DIR}/examples/launcher ${TUTTI_MPIRUN_${host}})

add_custom_target(demo)
add_dependencies(demo heat tutti bench-${host})
