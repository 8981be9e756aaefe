tutti_module(pool tutti_base Threads::Threads)
