# The functions of faults.py.
set(faults
  single_copy_forbidden sleeping_without_single_copy
  single_copy_forbidden_midway single_copy_forbidden_to_device
  dev_shm_tiny dev_shm_full dev_shm_absent pid_namespaces ipc_namespaces
  no_room_for_the_pool pool_exhausted pool_exhausted_on_device buffers_used_up pool_grows
  killed_rank abort fork two_jobs_at_once sessions sessions_of_some_ranks sessions_in_threads session_ends_early
  session_beside_init init_after_session session_after_the_last start_after_finalize
  spawn mpi_io profiler start_inside_finalize gpu_buffers tags_used_up)
set(on_first_host gpu_pipeline gpu_aware_host sixty_four_ranks million_calls)
set(slow failed_allocations failed_allocations_at_length million_calls_by_message device_counters_wrap)

add_executable(without_single_copy without_single_copy.c)
set_target_properties(without_single_copy PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
foreach(driver cuda hsa-runtime64 ze_loader)
  add_library(${driver} SHARED stand_ins/gpu_runtime.c)
  set_target_properties(${driver} PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY .)
endforeach()

file(GLOB mishaps CONFIGURE_DEPENDS mishaps/*.c)
foreach(host ${TUTTI_HOSTS})
  tutti_mpi_program(${host} mishaps ${mishaps})
  target_include_directories(mishaps-${host} PRIVATE .)
  tutti_mpi_program(${host} sessions sessions.c)
  tutti_mpi_program(${host} gpu_calls gpu_calls.c)
  foreach(name profiler scarcity)
    add_library(${name}-${host} MODULE stand_ins/${name}.c)
    target_link_libraries(${name}-${host} PRIVATE mpi_${host} ${CMAKE_DL_LIBS})
    set_target_properties(${name}-${host} PROPERTIES
      OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mpi/${host})
  endforeach()
  tutti_unsanitized(scarcity-${host})

  tutti_scenarios(faults.py ${host} QUICK ${faults} ON_FIRST_HOST ${on_first_host} SLOW ${slow})
  set_tests_properties(faults.${host}.million_calls PROPERTIES RUN_SERIAL ON)
endforeach()
