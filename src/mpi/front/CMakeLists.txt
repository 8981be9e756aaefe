# The library that a user preloads or links. It reads mpi.h but links no MPI, since that MPI would
# then answer the calls of a program that uses another.
foreach(host ${TUTTI_HOSTS})
  add_library(tutti-${host} SHARED exports.c route.c)
  target_include_directories(tutti-${host} SYSTEM PRIVATE
    $<TARGET_PROPERTY:mpi_${host},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(tutti-${host} PRIVATE
    $<TARGET_PROPERTY:mpi_${host},INTERFACE_COMPILE_DEFINITIONS>
    HOST_SONAME="${TUTTI_SONAME_${host}}" CORE_FILE="tutti/libtutti-core-${host}.so")
  target_link_libraries(tutti-${host} PRIVATE tutti_base Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(tutti-${host} tutti-core-${host})
endforeach()
