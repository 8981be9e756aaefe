tutti_module(trigger tutti_run tutti_pool)
