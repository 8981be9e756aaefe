tutti_module(call tutti_base tutti_kernels)
