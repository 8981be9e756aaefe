add_compile_options(-Wno-unused-parameter)

add_library(trials STATIC trial.c)
target_include_directories(trials PUBLIC .)
target_link_libraries(trials PUBLIC tutti_algorithms)

tutti_unit_test(runner tutti_exec trials)
target_sources(test_runner PRIVATE network.c)
target_link_options(test_runner PRIVATE LINKER:--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)

tutti_unit_test(cells tutti_select trials)
target_sources(test_cells PRIVATE network.c)
