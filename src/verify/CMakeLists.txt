tutti_module(verify tutti_select)
