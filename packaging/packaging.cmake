# What an installation holds beside the programs, and the packages. docs/install.md describes them.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(made ${PROJECT_BINARY_DIR}/packaging)

foreach(host ${TUTTI_HOSTS})
  configure_file(${here}/tutti.pc.in ${made}/tutti-${host}.pc @ONLY)
  install(FILES ${made}/tutti-${host}.pc DESTINATION lib/pkgconfig)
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

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # `tutti bench` also needs the launchers.
  foreach(host ${TUTTI_HOSTS})
    get_filename_component(launcher ${TUTTI_MPIRUN_${host}} REALPATH)
    execute_process(COMMAND dpkg-query --search ${launcher} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "[^:]+" owner "${owner}")
    list(APPEND launchers ${owner})
  endforeach()
  list(JOIN launchers ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
endif()
include(CPack)
