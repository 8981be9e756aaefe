tutti_unit_test(node_collectives tutti_node)
tutti_unit_test(node_hierarchy tutti_node)

list(GET TUTTI_HOSTS 0 host)
add_executable(habits habits.c)
target_link_libraries(habits PRIVATE mpi_${host})
set_target_properties(habits PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
foreach(ranks 2 3 10)
  add_test(NAME node.habits.${ranks}
           COMMAND ${TUTTI_LAUNCH} ${host} ${ranks} tutti run --report $<TARGET_FILE:habits>)
  set_tests_properties(node.habits.${ranks} PROPERTIES TIMEOUT 180
    PASS_REGULAR_EXPRESSION "bcast +blocking [ .0-9]+ node" FAIL_REGULAR_EXPRESSION "wrong| host")
endforeach()
add_test(NAME node.sizes_that_disagree
         COMMAND ${TUTTI_LAUNCH} ${host} 2 tutti run $<TARGET_FILE:habits> disagree)
set_tests_properties(node.sizes_that_disagree PROPERTIES TIMEOUT 180
  PASS_REGULAR_EXPRESSION "disagree on its size: rank . has (8|524288) bytes")
