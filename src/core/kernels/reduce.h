/* MPI's predefined operations on packed elements, for the best instruction set at hand. */
#pragma once

#include "base/basics.h"

typedef enum {
    OP_SUM,
    OP_PROD,
    OP_MIN,
    OP_MAX,
    OP_LAND,
    OP_LOR,
    OP_LXOR,
    OP_BAND,
    OP_BOR,
    OP_BXOR,
    OP_MINLOC,
    OP_MAXLOC,
    OPERATIONS
} operation;

/* Logical and byte types count as the unsigned integer of their size. */
typedef enum {
    ELEMENT_I8,
    ELEMENT_I16,
    ELEMENT_I32,
    ELEMENT_I64,
    ELEMENT_I128,
    ELEMENT_U8,
    ELEMENT_U16,
    ELEMENT_U32,
    ELEMENT_U64,
    ELEMENT_HALF,   /* IEEE binary16 */
    ELEMENT_BFLOAT, /* the upper half of a float */
    ELEMENT_FLOAT,
    ELEMENT_DOUBLE,
    ELEMENT_LONG_DOUBLE,
    ELEMENT_QUAD, /* IEEE binary128, Fortran's REAL*16 */
    ELEMENT_FLOAT_COMPLEX,
    ELEMENT_DOUBLE_COMPLEX,
    ELEMENT_LONG_DOUBLE_COMPLEX,
    ELEMENT_QUAD_COMPLEX,
    /* A value and then its index, with no padding between or after. */
    ELEMENT_I16_I32,
    ELEMENT_I32_I32,
    ELEMENT_I64_I32,
    ELEMENT_I64_I64,
    ELEMENT_FLOAT_I32,
    ELEMENT_DOUBLE_I32,
    ELEMENT_LONG_DOUBLE_I32,
    ELEMENT_FLOAT_FLOAT,
    ELEMENT_DOUBLE_DOUBLE,
    ELEMENTS
} element;

/* out = left (op) right. `out` is either operand or overlaps neither. No alignment is needed. */
typedef void reduce_kernel(void *out, const void *left, const void *right, size_t bytes);

/* NULL if the operation does not apply to the element. */
reduce_kernel *reduce_kernel_for(operation op, element type);
size_t element_size(element type);

/* Only tests and benchmarks need to pick an instruction set. A processor that has one of these has
 * all before it. AArch64's vectors are part of its portable set. */
typedef enum { SET_PORTABLE, SET_AVX2, SET_AVX512 } instruction_set;

instruction_set best_instruction_set(void);
/* The set must be no later than the best. */
reduce_kernel *reduce_kernel_in(instruction_set set, operation op, element type);

typedef reduce_kernel *const kernel_table[ELEMENTS][OPERATIONS];
extern kernel_table reduce_loops_portable, reduce_loops_avx2, reduce_loops_avx512, reduce_wide;
extern kernel_table reduce_halves_portable, reduce_halves_avx2, reduce_halves_avx512;
