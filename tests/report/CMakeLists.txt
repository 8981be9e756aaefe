tutti_unit_test(comparison tutti_diagnostics)

add_library(fast_clock MODULE fast_clock.c)
target_link_libraries(fast_clock PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(fast_clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
tutti_unsanitized(fast_clock)

foreach(host ${TUTTI_HOSTS})
  tutti_mpi_program(${host} plays plays.c)
  target_compile_options(plays-${host} PRIVATE -g -fno-optimize-sibling-calls)
  tutti_scenarios(report.py ${host}
    QUICK compare fortran_lines
    ON_FIRST_HOST causes dense_streams compare_claims_nothing early_ends trace drift reproducible_or_refused
      tune_like rough_edges doctor
    SLOW million_traced_calls compare_at_length)
endforeach()

# Beside another job, a rank may wait longer for a core than these make it wait for its peer.
list(GET TUTTI_HOSTS 0 host)
set_tests_properties(report.${host}.causes report.${host}.dense_streams PROPERTIES RUN_SERIAL ON)
