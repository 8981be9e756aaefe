add_compile_options(-Wno-unused-parameter -Wno-missing-field-initializers)
tutti_unit_test(node_collectives tutti_select)
tutti_unit_test(node_hierarchy tutti_shm)
tutti_unit_test(shm_costs tutti_verify)
