tutti_unit_test(text tutti_base)
tutti_unit_test(quota tutti_base)
