# What an installation holds beside the programs, and the packages. docs/install.md describes them.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(made ${PROJECT_BINARY_DIR}/packaging)

foreach(host ${TUTTI_HOSTS})
  configure_file(${here}/tutti.pc.in ${made}/tutti-${host}.pc @ONLY)
  install(FILES ${made}/tutti-${host}.pc DESTINATION lib/pkgconfig)
endforeach()

configure_file(${here}/modulefile.in ${made}/modulefile @ONLY)
install(FILES ${made}/modulefile DESTINATION share/modulefiles/tutti RENAME ${PROJECT_VERSION})
foreach(host ${TUTTI_HOSTS})
  configure_file(${here}/preload-modulefile.in ${made}/modulefile-${host} @ONLY)
  install(FILES ${made}/modulefile-${host} DESTINATION share/modulefiles/tutti-${host}
    RENAME ${PROJECT_VERSION})
endforeach()

include(CMakePackageConfigHelpers)
configure_file(${here}/TuttiConfig.cmake.in ${made}/TuttiConfig.cmake @ONLY)
write_basic_package_version_file(${made}/TuttiConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${made}/TuttiConfig.cmake ${made}/TuttiConfigVersion.cmake DESTINATION lib/cmake/Tutti)

add_custom_command(OUTPUT ${made}/tutti.1.gz VERBATIM DEPENDS tutti ${here}/manual ${here}/tutti.1.in
  COMMAND ${here}/manual $<TARGET_FILE:tutti> ${PROJECT_VERSION} ${made}/tutti.1)
add_custom_target(manual ALL DEPENDS ${made}/tutti.1.gz)
add_dependencies(product manual plug-ins)
install(FILES ${made}/tutti.1.gz DESTINATION share/man/man1)
install(DIRECTORY docs/ DESTINATION share/doc/tutti)
install(FILES LICENSE DESTINATION share/doc/tutti RENAME copyright)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME tutti-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Tutti authors")
set(CPACK_PACKAGE_DESCRIPTION "Tutti replaces the collective operations of the MPI that a program already uses.")
set(CPACK_STRIP_FILES ON)

# Appends the Debian packages that have such a file.
function(tutti_packages_with list pattern)
  execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE found ERROR_QUIET)
  string(REGEX REPLACE ":[^\n]*\n" ";" found "${found}")
  list(APPEND ${list} ${found})
  list(REMOVE_DUPLICATES ${list})
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Any one MPI will do. Its launcher's package brings the library, which is therefore left out.
  foreach(host ${TUTTI_HOSTS})
    get_filename_component(launcher ${TUTTI_MPIRUN_${host}} REALPATH)
    tutti_packages_with(launchers ${launcher})
    tutti_packages_with(mpi_libraries "*/${TUTTI_SONAME_${host}}")
  endforeach()
  list(JOIN launchers " | " CPACK_DEBIAN_PACKAGE_DEPENDS)
  list(TRANSFORM mpi_libraries PREPEND -x)
  set(CPACK_PROJECT_CONFIG_FILE ${made}/cpack.cmake)
  file(WRITE ${made}/cpack.cmake "set(SHLIBDEPS_EXECUTABLE ${DPKG_SHLIBDEPS} ${mpi_libraries})\n")
endif()
include(CPack)
