# A sanitizer's malloc would come before the library's, so nothing here has one.
add_executable(test_allocator allocator.c)
target_include_directories(test_allocator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_allocator PRIVATE PkgConfig::CMOCKA Threads::Threads)
target_compile_options(test_allocator PRIVATE -fno-builtin)
add_library(other_allocator MODULE other_allocator.c)
target_compile_options(other_allocator PRIVATE -fno-builtin)
tutti_unsanitized(test_allocator)
tutti_unsanitized(other_allocator)
add_dependencies(test_allocator tutti-allocator other_allocator)

set(preload LD_PRELOAD=$<TARGET_FILE:tutti-allocator>)
add_test(NAME unit.allocator COMMAND env ${preload} $<TARGET_FILE:test_allocator>)
add_test(NAME unit.allocator_before_another
  COMMAND env ${preload}:$<TARGET_FILE:other_allocator> $<TARGET_FILE:test_allocator> "*_keep_*")
set_tests_properties(unit.allocator unit.allocator_before_another PROPERTIES TIMEOUT 120)
