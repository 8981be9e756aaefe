# What the tests that start MPI jobs share. docs/testing.md describes them.

# tutti_mpi_program(HOST NAME SOURCE...): a plain MPI program, as tests/mpi/HOST/NAME in the build.
function(tutti_mpi_program host name)
  add_executable(${name}-${host} ${ARGN})
  target_link_libraries(${name}-${host} PRIVATE support-${host})
  set_target_properties(${name}-${host} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mpi/${host})
endfunction()

# For a library that is preloaded ahead of the sanitizer, or into programs that have none.
function(tutti_unsanitized target)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endfunction()

# tutti_scenarios(SCRIPT HOST QUICK NAME... ON_FIRST_HOST NAME... SLOW NAME...): these functions of
# the script as the tests FOLDER.HOST.NAME. Those ON_FIRST_HOST are slow tests on any other.
function(tutti_scenarios script host)
  cmake_parse_arguments("" "" "" "QUICK;ON_FIRST_HOST;SLOW" ${ARGN})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  list(FIND TUTTI_HOSTS ${host} position)
  foreach(name ${_QUICK} ${_ON_FIRST_HOST} ${_SLOW})
    set(test ${folder}.${host}.${name})
    add_test(NAME ${test} COMMAND ${TUTTI_PYTEST}-${host} ${CMAKE_CURRENT_SOURCE_DIR}/${script}::${name})
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
    if(name IN_LIST _SLOW OR (name IN_LIST _ON_FIRST_HOST AND position GREATER 0))
      set_tests_properties(${test} PROPERTIES LABELS slow TIMEOUT 3000 ENVIRONMENT LAUNCH_TIMEOUT=600)
    endif()
  endforeach()
endfunction()
