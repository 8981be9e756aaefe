# tutti_module(NAME [LIBRARY...]): the C files of this folder as the static library tutti_NAME.
# A module gets no MPI flags, so it cannot include mpi.h.
function(tutti_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(tutti_${name} STATIC ${sources})
  target_include_directories(tutti_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tutti_${name} PUBLIC ${ARGN})
endfunction()

# tutti_integers_only(FILE...): floating point in them does not build. For what ranks must agree on.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mgeneral-regs-only TUTTI_CAN_REFUSE_FLOATS)
function(tutti_integers_only)
  if(TUTTI_CAN_REFUSE_FLOATS)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
  endif()
endfunction()

# tutti_unit_test(NAME [LIBRARY...]): NAME.c of this folder as a cmocka test.
function(tutti_unit_test name)
  add_executable(test_${name} ${name}.c)
  target_link_libraries(test_${name} PRIVATE ${ARGN} PkgConfig::CMOCKA Threads::Threads m)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 180)
endfunction()

# Adds each folder here that has a CMakeLists.txt.
function(tutti_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
