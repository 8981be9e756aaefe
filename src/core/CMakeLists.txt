tutti_module(core tutti_base m)

# A fused multiply-add rounds differently from plain C, and so from one processor to the next.
set(loop_options -fopenmp-simd -ffp-contract=off -fno-trapping-math)
if(NOT TUTTI_STRICT AND NOT TUTTI_SANITIZE)
  list(APPEND loop_options -O3)
endif()
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND loop_options -Wno-pass-failed) # not every loop can be vectorised on every processor
endif()
set_source_files_properties(kernels/reduce_loops.c kernels/reduce_halves.c kernels/reduce_wide.c
  PROPERTIES COMPILE_OPTIONS "${loop_options}")

# Compiles the vector kernels once more, into tables whose names end in NAME.
function(add_instruction_set name)
  add_library(tutti_kernels_${name} OBJECT kernels/reduce_loops.c kernels/reduce_halves.c)
  target_link_libraries(tutti_kernels_${name} PRIVATE tutti_base)
  target_compile_definitions(tutti_kernels_${name} PRIVATE SET=${name})
  target_compile_options(tutti_kernels_${name} PRIVATE ${ARGN})
  target_sources(tutti_core PRIVATE $<TARGET_OBJECTS:tutti_kernels_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_instruction_set(avx2 -mavx2 -mf16c)
  add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
endif()
