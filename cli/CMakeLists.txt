file(GLOB sources CONFIGURE_DEPENDS *.c run/*.c bench/*.c)
file(GLOB bench_sources CONFIGURE_DEPENDS bench/ranks/*.c)

# What the command shares with the MPI programs that it starts.
set(shared ${sources})
list(FILTER shared INCLUDE REGEX "/cli/(hosts\\.c|options\\.c|bench/[^/]*)$")
list(REMOVE_ITEM sources ${shared})
add_library(tutti_cli STATIC ${shared})
target_include_directories(tutti_cli PUBLIC .)
target_link_libraries(tutti_cli PUBLIC tutti_base tutti_call PkgConfig::JANSSON m)
list(GET TUTTI_HOSTS 0 default_host)
target_compile_definitions(tutti_cli PRIVATE DEFAULT_HOST="${default_host}")

add_executable(tutti ${sources})
target_link_libraries(tutti PRIVATE tutti_cli tutti_simulate PkgConfig::HWLOC)
install(TARGETS tutti DESTINATION bin)
add_custom_target(product) # all that is installed
add_dependencies(product tutti)

foreach(host ${TUTTI_HOSTS})
  target_compile_definitions(tutti_cli PRIVATE MPIRUN_${host}="${TUTTI_MPIRUN_${host}}")
  add_executable(bench-${host} ${bench_sources})
  target_link_libraries(bench-${host} PRIVATE tutti_cli tutti-${host} mpi_${host} ${CMAKE_DL_LIBS})
  set_target_properties(bench-${host} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tutti
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../../lib)
  install(TARGETS bench-${host} DESTINATION libexec/tutti)
  add_dependencies(product bench-${host})
endforeach()
