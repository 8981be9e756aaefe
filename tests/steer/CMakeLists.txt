add_library(steer_fixture STATIC fixture.c)
target_link_libraries(steer_fixture PUBLIC tutti_cli)
target_compile_definitions(steer_fixture PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
foreach(name rules open_mpi parsers verdicts)
  tutti_unit_test(${name} steer_fixture)
endforeach()

foreach(host ${TUTTI_HOSTS})
  tutti_mpi_program(${host} acts acts.c)
  tutti_mpi_program(${host} bits bits.c)
  target_link_libraries(bits-${host} PRIVATE m)
  tutti_scenarios(steer.py ${host}
    QUICK hints open_mpi_settings check timeout reproducible
    ON_FIRST_HOST rules lateness right_programs_pass tune
    SLOW more_mistakes timeout_across_nodes reproducible_at_length right_programs_pass_at_length)
endforeach()
