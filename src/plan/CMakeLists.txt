tutti_module(plan tutti_shapes)
