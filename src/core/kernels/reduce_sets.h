/* The reduction kernels of each instruction set. Only tests and benchmarks need to pick one. */
#pragma once

#include "core/kernels/reduce.h"

/* A processor that has one of these has all before it. */
typedef enum { SET_PORTABLE, SET_AVX2, SET_AVX512 } instruction_set;

instruction_set best_instruction_set(void);
/* The set must be no later than the best. */
reduce_kernel *reduce_kernel_in(instruction_set set, operation op, element type);

typedef reduce_kernel *const kernel_table[ELEMENTS][OPERATIONS];
extern kernel_table reduce_loops_portable, reduce_loops_avx2, reduce_loops_avx512, reduce_wide;
