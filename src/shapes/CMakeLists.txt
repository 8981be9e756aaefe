tutti_module(shapes tutti_base)
