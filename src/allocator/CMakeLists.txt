# The library that `tutti run --zero-copy` preloads. It knows no MPI, so one serves every host.
add_library(tutti-allocator SHARED allocator.c ../shm/heap.c ../shm/heap_copy.c)
target_include_directories(tutti-allocator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tutti-allocator PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Otherwise the compiler may turn a malloc and a memset into a call of calloc.
target_compile_options(tutti-allocator PRIVATE -fno-builtin-malloc -fno-sanitize=all)
target_link_options(tutti-allocator PRIVATE -fno-sanitize=all LINKER:-z,now)
set_target_properties(tutti-allocator PROPERTIES
  C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tutti)
install(TARGETS tutti-allocator DESTINATION lib/tutti)
