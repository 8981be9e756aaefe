tutti_module(base)
