tutti_module(cost tutti_algorithms Threads::Threads)
tutti_integers_only(tutti_cost)
