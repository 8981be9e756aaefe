tutti_module(plan tutti_base)
