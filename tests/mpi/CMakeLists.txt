# The functions of scenarios.py.
set(scenarios
  cases lifetimes threads invalid_arguments
  node every_operation all_forms between_groups many_ranks cluster large_counts
  habits callbacks bcast_after_idup calls_that_differ
  fast_path local_calls shapes recycled_contexts
  heap zero_copy sleeping_rank requests_stay_on_node no_device waits_in_any_call no_progress_hook
  fortran fortran_loaded_late mpi4py exported_symbols
  handed_to_host forced_algorithm_gives_way mistyped_settings settings_that_differ)
set(long_scenarios synthetic_topologies algorithms_on_device repeated_calls
  cases_on_cluster reserved_contexts fast_path_between_nodes algorithms_on_cluster
  habits_of_ten habits_on_two_nodes footprint)
set(slow_scenarios algorithms algorithms_in_shared_memory
  algorithms_in_tiny_segments habits_of_five habits_on_five_nodes
  past_2gib past_2gib_in_plans bcast_5gib habits_at_length)

foreach(host ${TUTTI_HOSTS})
  add_library(support-${host} STATIC support/job.c)
  target_include_directories(support-${host} PUBLIC .)
  # MPICH's MPI_STATUSES_IGNORE looks to GCC like an array with no room.
  target_compile_options(support-${host} PUBLIC $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
  target_link_libraries(support-${host} PUBLIC mpi_${host} tutti_core Threads::Threads m)
  foreach(name cases neighbors random hello heap shapes)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c programs/${name}.c)
    tutti_mpi_program(${host} ${name} ${sources})
  endforeach()

  tutti_scenarios(scenarios.py ${host}
    QUICK ${scenarios} ON_FIRST_HOST ${long_scenarios} SLOW ${slow_scenarios})
  tutti_scenarios(neighbors.py ${host} QUICK halos_on_a_node halos_between_nodes
    ON_FIRST_HOST halos_by_each_algorithm halos_without_a_pool halos_checked halos_from_fortran
      halos_with_an_absent_rank
    SLOW halos_at_length)
endforeach()
