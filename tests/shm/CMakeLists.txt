add_compile_options(-Wno-unused-parameter -Wno-missing-field-initializers)
tutti_unit_test(node_collectives tutti_select)
tutti_unit_test(chooser tutti_shm)
tutti_unit_test(node_hierarchy tutti_shm)
tutti_unit_test(shm_costs tutti_verify)
if(TUTTI_SANITIZE) # the rest has its own
  return()
endif()
set(src ${PROJECT_SOURCE_DIR}/src)

# Gives the target a copy of a file of src/ in which OLD has become NEW.
function(plant target file old new)
  file(READ ${src}/${file} text)
  string(REPLACE "${old}" "${new}" planted "${text}")
  if(planted STREQUAL text)
    message(FATAL_ERROR "${file} no longer has '${old}', in which ${target} plants a fault")
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.src)
  file(GENERATE OUTPUT ${folder}/${file} CONTENT "${planted}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${src}/${file})
  target_include_directories(${target} BEFORE PRIVATE ${folder})
  if(file MATCHES "[.]c$")
    target_sources(${target} PRIVATE ${folder}/${file})
  endif()
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# `tutti verify` must fail on these arguments, and say that.
add_library(verify_command OBJECT planted_verify.c ${PROJECT_SOURCE_DIR}/cli/verify.c)
target_link_libraries(verify_command PUBLIC tutti_cli tutti_verify)
function(planted_fault name file old new arguments words)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE verify_command)
  plant(${name} ${file} "${old}" "${new}")
  add_test(NAME plans.planted_${name} COMMAND ${name} ${arguments})
  set_tests_properties(plans.planted_${name} PROPERTIES TIMEOUT 120
    PASS_REGULAR_EXPRESSION "FAILED.*${words}.*[1-9] failed")
endfunction()

planted_fault(wrong_operand exec/shm/eager.h "left = sender > 0 ? b->out : operand" "left = operand"
  "--ranks=1-4;allreduce=shm_fold" "on 3 ranks.*result is wrong"
  ${src}/verify/shm/ranks.c ${src}/exec/shm/eager_call.c)
planted_fault(swapped_order algorithms/shm/tree.c "total, total, operand" "total, operand, total"
  "--ranks=1-4;reduce=shm_tree" "not commutative.*result is wrong")
planted_fault(missing_wait algorithms/shm/sliced.c "return seen == SUMMED" "return true"
  "--ranks=1-4;allreduce=shm_sliced" "result is wrong")
planted_fault(early_reuse shm/channel.c "if (!(c->busy_slots >> i & 1))" "if (true)"
  "--ranks=1-4;bcast=shm_stream" "reuses a slot")
planted_fault(offset_at_three algorithms/shm/stream.c
  "mine * part.bytes" "(f->team->ranks == 3 ? 0 : mine) * part.bytes"
  "--ranks=1-4;scatter=shm_stream" "on 3 ranks.*result is wrong")
planted_fault(grid_order core/neighborhood.c "edge ^ is_grid" "edge + 0 * is_grid"
  "--ranks=1-2;neighbor_alltoall=shm_stream" "periodic grid.*result is wrong")
planted_fault(stranger_relays core/relays.c " &&\n            find_partner(&n->destinations, rank))" ")"
  "--ranks=1-8;neighbor_alltoall=node_combined" "graph")

# The protocols once more under ThreadSanitizer, as they are and with a release relaxed.
file(GLOB watched CONFIGURE_DEPENDS ${src}/shm/*.c ${src}/algorithms/shm/*.c ${src}/exec/shm/*.c)
foreach(name races relaxed_release)
  add_executable(${name} node_collectives.c ${watched} ${src}/core/buffer.c)
  target_link_libraries(${name} PRIVATE tutti_select PkgConfig::CMOCKA)
  target_compile_options(${name} PRIVATE -fsanitize=thread -O1 -g1)
  target_link_options(${name} PRIVATE -fsanitize=thread)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.node_${name} COMMAND ${name})
  set_tests_properties(unit.node_${name} PROPERTIES
    TIMEOUT 180 ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
endforeach()
plant(relaxed_release shm/channel.h "c->stamp, memory_order_release" "c->stamp, memory_order_relaxed")
set_tests_properties(unit.node_relaxed_release PROPERTIES
  PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
