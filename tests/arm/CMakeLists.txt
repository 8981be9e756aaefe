# `make test-arm`: the tests that fit an emulator, on two kinds of processor.
if(NOT ARM_ROOT)
  return()
endif()

add_executable(sizes sizes.c)
target_link_libraries(sizes PRIVATE tutti_shm)
set_target_properties(sizes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(units reduce_kernels half_kernels copy_kernels buffer pool node_collectives shm_device)
list(TRANSFORM units PREPEND test_ OUTPUT_VARIABLE programs)
add_custom_target(arm-tests)
add_dependencies(arm-tests ${programs} sizes tutti tutti-mpich yield random-mpich)

function(emulate processor page line)
  set(qemu ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${processor} -p ${page})
  set(prefix arm.${processor})
  add_test(NAME ${prefix}.sizes COMMAND ${qemu} $<TARGET_FILE:sizes> ${page} ${line})
  foreach(unit ${units})
    add_test(NAME ${prefix}.${unit} COMMAND ${qemu} $<TARGET_FILE:test_${unit}> brief)
  endforeach()
  add_test(NAME ${prefix}.verify COMMAND ${qemu} $<TARGET_FILE:tutti> verify --ranks 1-4 --cases 8)
  # With larger pages than the machine's, qemu 7 cannot load MPICH's libraries.
  add_test(NAME ${prefix}.job COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/job ${processor}.json
    ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${processor}
    -E LD_PRELOAD=$<TARGET_FILE:tutti-mpich>:$<TARGET_FILE:yield>
    $<TARGET_FILE:random-mpich> --count=150)
endfunction()

emulate(cortex-a72 4096 64)
emulate(a64fx 65536 256)
