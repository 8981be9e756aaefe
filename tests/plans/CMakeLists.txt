tutti_unit_test(plan_builder tutti_plan)
tutti_unit_test(plan_shapes tutti_plan)
tutti_unit_test(plan_methods tutti_algorithms)
tutti_unit_test(plan_memory tutti_verify)
tutti_unit_test(plan_planted tutti_verify)
tutti_unit_test(plan_algorithms tutti_verify)
tutti_unit_test(plan_costs tutti_verify)
tutti_unit_test(plan_formulas tutti_verify)
tutti_unit_test(plan_agreement tutti_select)
tutti_unit_test(plan_defaults tutti_verify)
target_link_options(test_plan_builder PRIVATE -Wl,--wrap=realloc)
# The wrapper must see every call, which link-time optimisation would prevent.
set_target_properties(test_plan_builder PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

add_test(NAME plans.verify COMMAND tutti verify)
add_test(NAME plans.verify_many_ranks COMMAND tutti verify --ranks 130 --cases 1)
add_test(NAME plans.verify_most_ranks COMMAND tutti verify --ranks 4096 --cases 1
  barrier reduce gather scatter scan exscan bcast=split_binary allreduce=rabenseifner)
add_test(NAME plans.commands COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/commands.sh $<TARGET_FILE:tutti>)

add_executable(planning_cost planning_cost.c)
target_link_libraries(planning_cost PRIVATE tutti_select)
set_target_properties(planning_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
