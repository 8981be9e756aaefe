tutti_unit_test(reduce_kernels tutti_core)
# The reference is plain C: one element at a time, each operation rounded.
target_compile_options(test_reduce_kernels PRIVATE -O0 -ffp-contract=off)
tutti_unit_test(half_kernels tutti_core)
target_compile_options(test_half_kernels PRIVATE -O0 -frounding-math)
tutti_unit_test(copy_kernels tutti_core)
