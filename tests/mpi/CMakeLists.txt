# The functions of scenarios.py.
set(scenarios
  cases lifetimes threads invalid_arguments cases_on_cluster
  node every_operation all_forms between_groups many_ranks synthetic_topologies cluster large_counts
  single_copy_forbidden
  algorithms algorithms_in_tiny_segments algorithms_on_cluster algorithms_on_device repeated_calls
  sleeping_rank no_device no_progress_hook
  fortran mpi4py linked sessions exported_symbols
  handed_to_host forced_algorithm_gives_way mistyped_settings settings_that_differ
  killed_job_leaves_nothing)
set(slow_scenarios past_2gib past_2gib_in_plans bcast_5gib)

# A plain MPI program for one host, as HOST/NAME in this folder of the build.
function(add_mpi_program host name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c programs/${name}.c)
  add_executable(${name}-${host} ${sources})
  target_link_libraries(${name}-${host} PRIVATE support-${host})
  set_target_properties(${name}-${host} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${host})
endfunction()

add_executable(without_single_copy programs/without_single_copy.c)
set_target_properties(without_single_copy PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

foreach(host ${TUTTI_HOSTS})
  add_library(support-${host} STATIC support/job.c)
  target_include_directories(support-${host} PUBLIC .)
  # MPICH's MPI_STATUSES_IGNORE looks to GCC like an array with no room.
  target_compile_options(support-${host} PUBLIC $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
  target_link_libraries(support-${host} PUBLIC mpi_${host} tutti_call Threads::Threads)
  foreach(name cases random hello sessions)
    add_mpi_program(${host} ${name})
  endforeach()

  set(mpicc ${TUTTI_MPICC_${host}})
  set(scenario ${CMAKE_CURRENT_BINARY_DIR}/${host}/scenario)
  configure_file(scenario.in ${scenario} @ONLY)
  foreach(name ${scenarios} ${slow_scenarios})
    add_test(NAME mpi.${host}.${name} COMMAND ${scenario} ${name})
    set_tests_properties(mpi.${host}.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
  foreach(name ${slow_scenarios})
    set_tests_properties(mpi.${host}.${name} PROPERTIES LABELS slow RUN_SERIAL ON ENVIRONMENT LAUNCH_TIMEOUT=500)
  endforeach()
endforeach()
