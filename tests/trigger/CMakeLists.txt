add_compile_options(-Wno-unused-parameter -Wno-missing-field-initializers)

add_library(device_suite STATIC job.c suite.c)
target_include_directories(device_suite PUBLIC .)
target_link_libraries(device_suite PUBLIC trials tutti_exec PkgConfig::CMOCKA)

tutti_unit_test(shm_device device_suite)
tutti_unit_test(lowered_programs tutti_verify)

# The device, the lowering and the buffers once more, instrumented. Sanitizers do not mix.
if(NOT TUTTI_SANITIZE)
  set(src ${PROJECT_SOURCE_DIR}/src)
  file(GLOB watched CONFIGURE_DEPENDS ${src}/exec/offload/*.c ${src}/exec/offload/devices/shm/*.c)
  tutti_unit_test(shm_races device_suite)
  target_sources(test_shm_races PRIVATE ${watched} ${src}/shm/pool.c ${src}/core/buffer.c)
  target_compile_options(test_shm_races PRIVATE -fsanitize=thread)
  target_link_options(test_shm_races PRIVATE -fsanitize=thread)
  set_tests_properties(unit.shm_races PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
endif()
