file(GLOB sources CONFIGURE_DEPENDS *.c run/*.c bench/*.c tune/*.c explain/*.c doctor/*.c)
file(GLOB rank_sources CONFIGURE_DEPENDS bench/ranks/*.c)
list(FILTER rank_sources EXCLUDE REGEX "/main\\.c$")

# What the command shares with the MPI programs that it starts.
set(shared ${sources})
list(FILTER shared INCLUDE REGEX "/cli/((hosts|options|drawing|files)\\.c|(bench|tune|doctor)/[^/]*)$")
list(REMOVE_ITEM sources ${shared})
add_library(tutti_cli STATIC ${shared})
target_include_directories(tutti_cli PUBLIC .)
target_link_libraries(tutti_cli PUBLIC tutti_diagnostics PkgConfig::HWLOC m)
list(GET TUTTI_HOSTS 0 default_host)
target_compile_definitions(tutti_cli PRIVATE DEFAULT_HOST="${default_host}")

add_executable(tutti ${sources})
target_link_libraries(tutti PRIVATE tutti_cli tutti_verify PkgConfig::HWLOC)
install(TARGETS tutti DESTINATION bin)
add_custom_target(product) # all that is installed
add_dependencies(product tutti tutti-allocator)

foreach(host ${TUTTI_HOSTS})
  target_compile_definitions(tutti_cli PRIVATE MPIRUN_${host}="${TUTTI_MPIRUN_${host}}")
  add_library(ranks-${host} STATIC ${rank_sources})
  target_link_libraries(ranks-${host} PUBLIC tutti_cli tutti-${host} mpi_${host} ${CMAKE_DL_LIBS})
  foreach(program bench tune doctor)
    add_executable(${program}-${host} ${program}/ranks/main.c)
    target_link_libraries(${program}-${host} PRIVATE ranks-${host})
    set_target_properties(${program}-${host} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tutti
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../../lib)
    install(TARGETS ${program}-${host} DESTINATION libexec/tutti)
    add_dependencies(product ${program}-${host})
  endforeach()
endforeach()
