file(GLOB sources CONFIGURE_DEPENDS */*.c offload/devices/shm/*.c)
add_library(tutti_exec STATIC ${sources})
target_link_libraries(tutti_exec PUBLIC tutti_algorithms)
add_subdirectory(offload)
