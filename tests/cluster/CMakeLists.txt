foreach(host ${TUTTI_HOSTS})
  tutti_mpi_program(${host} across across.c)
  tutti_scenarios(cluster.py ${host}
    QUICK uneven_nodes round_robin many_communicators far_ahead
    ON_FIRST_HOST requests_never_block changing_pattern long_uneven_blocks announced_from_the_cache trials link_figures absent_root naps
    SLOW random_calls_on_many_shapes)
endforeach()
