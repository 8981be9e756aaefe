tutti_module(plan tutti_shapes tutti_call)
