tutti_module(run tutti_call tutti_algorithms Threads::Threads)
