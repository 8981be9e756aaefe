tutti_module(kernels tutti_base)
