add_compile_options(-Wno-unused-parameter -Wno-missing-field-initializers)

# The functions of scenarios.py that each device runs.
set(scenarios collectives across_hosts asleep out_of_memory cannot_open installed)

add_library(patience MODULE patience.c)
set_target_properties(patience PROPERTIES LIBRARY_OUTPUT_DIRECTORY .)

foreach(host ${TUTTI_HOSTS})
  add_executable(short_of_memory-${host} short_of_memory.c)
  target_link_libraries(short_of_memory-${host} PRIVATE support-${host})
  set_target_properties(short_of_memory-${host} PROPERTIES
    OUTPUT_NAME short_of_memory RUNTIME_OUTPUT_DIRECTORY ${host})
endforeach()

function(add_offload_test device name)
  if(TARGET device-${device})
    add_test(NAME offload.${device}.${name} COMMAND ${ARGN})
  else()
    add_test(NAME offload.${device}.${name} COMMAND sh -c "echo ${device} was not found; exit 77")
  endif()
  # Sandia's Portals names its shared memory after ports, which repeat in each network namespace.
  set_tests_properties(offload.${device}.${name} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 300 RESOURCE_LOCK ${device})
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

  # The plug-ins know nothing of the host, so further hosts run only one scenario.
  set(names ${scenarios})
  foreach(host ${TUTTI_HOSTS})
    foreach(name ${names})
      add_offload_test(${device} ${host}.${name} /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.py
        ${name} ${device} ${PROJECT_BINARY_DIR} ${host} ${TUTTI_MPICC_${host}})
    endforeach()
    set(names across_hosts)
  endforeach()
endforeach()
