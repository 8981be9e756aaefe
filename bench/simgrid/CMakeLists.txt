# What smpirun loads. `run` builds it; nothing else needs SimGrid.
pkg_check_modules(SIMGRID QUIET IMPORTED_TARGET simgrid)
if(SIMGRID_FOUND)
  add_library(simulated MODULE EXCLUDE_FROM_ALL simulated.c)
  target_link_libraries(simulated PRIVATE tutti_select PkgConfig::SIMGRID)
  set_target_properties(simulated PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()
