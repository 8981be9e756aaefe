tutti_module(plan tutti_core)
