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

# Intel MPI and MPICH's own builds have this one's ABI, under the soname libmpi.so.12.
if(TUTTI_SONAME_mpich STREQUAL libmpich.so.12)
  add_library(tutti-stand-in-mpich MODULE stand_in.c)
  target_link_options(tutti-stand-in-mpich PRIVATE LINKER:-soname,${TUTTI_SONAME_mpich})
  set_target_properties(tutti-stand-in-mpich PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tutti)
  add_dependencies(tutti-mpich tutti-stand-in-mpich)
  install(TARGETS tutti-stand-in-mpich DESTINATION lib/tutti)
endif()
