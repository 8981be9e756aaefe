tutti_unit_test(text tutti_base)
