add_library(yield MODULE yield.c)
target_link_libraries(yield PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(yield PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
tutti_unsanitized(yield)

# TUTTI_LAUNCH is tests/launch, told about this build.
set(TUTTI_LAUNCH ${CMAKE_CURRENT_BINARY_DIR}/launch)
get_filename_component(prefix "${TUTTI_MPIRUN_mpich}/../.." ABSOLUTE)
if(EXISTS ${prefix}/bin/impi_info)
  # Intel MPI would give each of a cluster's nodes the same processors, and have too few tags for
  # persistent requests.
  set(intel_variables "export I_MPI_ROOT=\"${prefix}\" FI_PROVIDER_PATH=\"${prefix}/lib\" \
FI_PROVIDER=tcp I_MPI_PIN=0 MPIR_CVAR_CH4_OFI_TAG_BITS=23 MPIR_CVAR_CH4_OFI_RANK_BITS=16 \
PATH=\"${prefix}/bin:$PATH\"")
endif()
configure_file(launch.in ${TUTTI_LAUNCH} @ONLY)

# TUTTI_PYTEST-HOST is pytest, told about this build and that host.
set(TUTTI_PYTEST ${CMAKE_CURRENT_BINARY_DIR}/pytest)
foreach(host ${TUTTI_HOSTS})
  set(mpicc ${TUTTI_MPICC_${host}})
  configure_file(pytest.in ${TUTTI_PYTEST}-${host} @ONLY)
endforeach()

tutti_add_folders()
