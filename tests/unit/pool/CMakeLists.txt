tutti_unit_test(pool tutti_shm)
