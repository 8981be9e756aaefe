tutti_module(algorithms tutti_plan tutti_shm)
file(GLOB sources CONFIGURE_DEPENDS *.c p2p/*/*.c hier/*.c)
tutti_integers_only(${sources})
