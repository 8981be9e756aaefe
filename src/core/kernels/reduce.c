#include "core/kernels/reduce.h"

instruction_set best_instruction_set(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return SET_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return SET_AVX2;
#endif
    return SET_PORTABLE;
}

reduce_kernel *reduce_kernel_in(instruction_set set, operation op, element type)
{
    static kernel_table *const tables[][3] = {
        [SET_PORTABLE] = {&reduce_loops_portable, &reduce_halves_portable, &reduce_wide},
#ifdef __x86_64__
        [SET_AVX2] = {&reduce_loops_avx2, &reduce_halves_avx2, &reduce_wide},
        [SET_AVX512] = {&reduce_loops_avx512, &reduce_halves_avx512, &reduce_wide},
#endif
    };
    reduce_kernel *kernel = NULL;
    for (size_t i = 0; op < OPERATIONS && type < ELEMENTS && !kernel && i < LENGTH(*tables); i++)
        kernel = (*tables[set][i])[type][op];
    return kernel;
}

reduce_kernel *reduce_kernel_for(operation op, element type)
{
    return reduce_kernel_in(best_instruction_set(), op, type);
}

size_t element_size(element type)
{
    static const uint8_t sizes[ELEMENTS] = {
        [ELEMENT_I8] = 1,
        [ELEMENT_I16] = 2,
        [ELEMENT_I32] = 4,
        [ELEMENT_I64] = 8,
        [ELEMENT_I128] = 16,
        [ELEMENT_U8] = 1,
        [ELEMENT_U16] = 2,
        [ELEMENT_U32] = 4,
        [ELEMENT_U64] = 8,
        [ELEMENT_HALF] = 2,
        [ELEMENT_BFLOAT] = 2,
        [ELEMENT_FLOAT] = 4,
        [ELEMENT_DOUBLE] = 8,
        [ELEMENT_LONG_DOUBLE] = sizeof(long double),
        [ELEMENT_QUAD] = 16,
        [ELEMENT_FLOAT_COMPLEX] = 8,
        [ELEMENT_DOUBLE_COMPLEX] = 16,
        [ELEMENT_LONG_DOUBLE_COMPLEX] = 2 * sizeof(long double),
        [ELEMENT_QUAD_COMPLEX] = 32,
        [ELEMENT_I16_I32] = 6,
        [ELEMENT_I32_I32] = 8,
        [ELEMENT_I64_I32] = 12,
        [ELEMENT_I64_I64] = 16,
        [ELEMENT_FLOAT_I32] = 8,
        [ELEMENT_DOUBLE_I32] = 12,
        [ELEMENT_LONG_DOUBLE_I32] = sizeof(long double) + 4,
        [ELEMENT_FLOAT_FLOAT] = 8,
        [ELEMENT_DOUBLE_DOUBLE] = 16,
    };
    return sizes[type];
}
