# The functions of startup.py.
set(quick
  other_mpi linked_alone disabled fault_tolerant survivor split_threads
  single_copy_follows_host single_copy_follows_files uncertain_formats)
set(on_first_host
  stub_mpi no_mpi two_fronts missing_core disabled_on_one_rank foreign_variables rank_without_tutti
  out_of_memory_in_init valgrind)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_C_VISIBILITY_PRESET default)
add_executable(load_late load_late.c)
target_link_libraries(load_late PRIVATE ${CMAKE_DL_LIBS})
add_library(serial_stubs SHARED serial_stubs.c)

foreach(host ${TUTTI_HOSTS})
  # Only the library knows of MPI.
  add_library(errands-${host} SHARED errands.c)
  target_link_libraries(errands-${host} PRIVATE mpi_${host})
  add_executable(through_library-${host} run_errands.c)
  target_link_libraries(through_library-${host} PRIVATE errands-${host})
  target_link_options(through_library-${host} PRIVATE -Wl,--allow-shlib-undefined)
  tutti_mpi_program(${host} own_errands run_errands.c errands.c)
  foreach(name formats survivor)
    tutti_mpi_program(${host} ${name} ${name}.c)
  endforeach()
  add_library(other_formats-${host} MODULE other_formats.c)
  target_link_libraries(other_formats-${host} PRIVATE mpi_${host} ${CMAKE_DL_LIBS})

  tutti_scenarios(startup.py ${host} QUICK ${quick} ON_FIRST_HOST ${on_first_host})
endforeach()

add_executable(through_stubs run_errands.c)
target_link_libraries(through_stubs PRIVATE serial_stubs)
