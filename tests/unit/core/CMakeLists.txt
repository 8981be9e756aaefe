tutti_unit_test(buffer tutti_core)
