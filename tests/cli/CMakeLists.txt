set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_C_VISIBILITY_PRESET default)
list(REMOVE_ITEM TUTTI_HOSTS abi) # these tests set one launcher against the other

foreach(host ${TUTTI_HOSTS})
  add_executable(direct-${host} greeter.c greet.c)
  target_link_libraries(direct-${host} PRIVATE mpi_${host} ${CMAKE_DL_LIBS})

  # Only its library knows of MPI, and looks for one in ./own first.
  add_library(greet-${host} SHARED greet.c)
  target_link_libraries(greet-${host} PRIVATE mpi_${host} ${CMAKE_DL_LIBS})
  set_target_properties(greet-${host} PROPERTIES BUILD_RPATH $ORIGIN/own)
  add_executable(indirect-${host} greeter.c)
  target_link_libraries(indirect-${host} PRIVATE greet-${host})
  target_link_options(indirect-${host} PRIVATE -Wl,--allow-shlib-undefined)

  add_library(spoiler-${host} MODULE spoiler.c)
  target_link_libraries(spoiler-${host} PRIVATE mpi_${host})
endforeach()

# Programs of MPIs that are no more than a soname.
foreach(soname libmpich.so.99 libmpi.so.99 libmpi_abi.so.1)
  string(REGEX MATCH "^lib(.*)\\.so\\.(.*)" parts ${soname})
  add_library(pretend-${soname} SHARED pretend.c)
  set_target_properties(pretend-${soname} PROPERTIES
    OUTPUT_NAME ${CMAKE_MATCH_1} SOVERSION ${CMAKE_MATCH_2} LIBRARY_OUTPUT_DIRECTORY pretend)
  add_executable(needs-${soname} greeter.c)
  target_link_libraries(needs-${soname} PRIVATE pretend-${soname})
endforeach()

# Its loader, like musl's, does not know how to list libraries.
add_executable(foreign greeter.c pretend.c)
target_link_options(foreign PRIVATE -Wl,--dynamic-linker=./loader)

function(cli_test name tests host)
  add_test(NAME cli.${name} COMMAND ${TUTTI_PYTEST}-${host} ${CMAKE_CURRENT_SOURCE_DIR}/${tests})
  set_tests_properties(cli.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endfunction()

foreach(host ${TUTTI_HOSTS})
  cli_test(run.${host} test_run.py ${host})
  cli_test(bench.${host} test_bench.py ${host})
endforeach()
list(GET TUTTI_HOSTS 0 host)
cli_test(explain test_explain.py ${host})
cli_test(packages test_packages.py ${host})
cli_test(install test_install.py::FromBuild ${host})
cli_test(install_from_copy test_install.py::FromDeletedCopy ${host})
set_tests_properties(cli.install_from_copy PROPERTIES LABELS slow)

tutti_unit_test(bench_results tutti_cli)
