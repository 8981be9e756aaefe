add_compile_options(-Wno-unused-parameter -Wno-missing-field-initializers)

# The functions of scenarios.py that each device runs.
set(scenarios collectives every_operation across_hosts asleep out_of_memory cannot_open installed)
set(slow_scenarios collectives_at_length)

add_library(patience MODULE patience.c)
set_target_properties(patience PROPERTIES LIBRARY_OUTPUT_DIRECTORY .)
tutti_unsanitized(patience)

foreach(host ${TUTTI_HOSTS})
  tutti_mpi_program(${host} short_of_memory short_of_memory.c)
endforeach()

function(add_offload_test device name)
  if(TARGET device-${device})
    add_test(NAME offload.${device}.${name} COMMAND ${ARGN})
  else()
    add_test(NAME offload.${device}.${name} COMMAND sh -c "echo ${device} was not found; exit 77")
  endif()
  # The software engines poll in threads of their own, so two such jobs at once would crawl.
  set_tests_properties(offload.${device}.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    RESOURCE_LOCK engine)
endfunction()

foreach(device ofi portals4)
  # The plug-in's sources once more, with their library's calls watched.
  if(TARGET device-${device})
    get_target_property(sources tutti_${device} SOURCES)
    get_target_property(libraries tutti_${device} LINK_LIBRARIES)
    list(FILTER libraries EXCLUDE REGEX "^::@")
    add_executable(test_${device} ${device}.c network.c patience.c ${sources})
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-include;watched.h")
    target_include_directories(test_${device} PRIVATE .)
    target_compile_definitions(test_${device} PRIVATE WATCH_${device})
    target_link_libraries(test_${device} PRIVATE device_suite ${libraries})
    set_target_properties(test_${device} PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
  endif()
  add_offload_test(${device} suite ${CMAKE_CURRENT_SOURCE_DIR}/offline $<TARGET_FILE:test_${device}>)
  set_tests_properties(offload.${device}.suite PROPERTIES LABELS slow)

  # The plug-ins know nothing of the host, so further hosts run only one scenario.
  set(names ${scenarios} ${slow_scenarios})
  foreach(host ${TUTTI_HOSTS})
    foreach(name ${names})
      add_offload_test(${device} ${host}.${name} ${TUTTI_PYTEST}-${host}
        ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.py::${name}[${device}])
      if(name IN_LIST slow_scenarios)
        set_tests_properties(offload.${device}.${host}.${name} PROPERTIES LABELS slow)
      endif()
    endforeach()
    set(names across_hosts)
  endforeach()
endforeach()
