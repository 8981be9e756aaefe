/* Reductions, in Portals' terms. */
#include "exec/offload/devices/portals4/portals.h"

static const ptl_op_t operations[] = {
    [OP_SUM] = PTL_SUM,   [OP_PROD] = PTL_PROD, [OP_MIN] = PTL_MIN,   [OP_MAX] = PTL_MAX,
    [OP_LAND] = PTL_LAND, [OP_LOR] = PTL_LOR,   [OP_LXOR] = PTL_LXOR, [OP_BAND] = PTL_BAND,
    [OP_BOR] = PTL_BOR,   [OP_BXOR] = PTL_BXOR,
};

/* Each class takes the operations up to some last one. */
enum { COMPLEX = OP_PROD + 1, REAL = OP_MAX + 1, INTEGER = OP_BXOR + 1 };

static const struct {
    unsigned operations;
    ptl_datatype_t name;
} datatypes[ELEMENTS] = {
    [ELEMENT_I8] = {INTEGER, PTL_INT8_T},
    [ELEMENT_I16] = {INTEGER, PTL_INT16_T},
    [ELEMENT_I32] = {INTEGER, PTL_INT32_T},
    [ELEMENT_I64] = {INTEGER, PTL_INT64_T},
    [ELEMENT_U8] = {INTEGER, PTL_UINT8_T},
    [ELEMENT_U16] = {INTEGER, PTL_UINT16_T},
    [ELEMENT_U32] = {INTEGER, PTL_UINT32_T},
    [ELEMENT_U64] = {INTEGER, PTL_UINT64_T},
    [ELEMENT_FLOAT] = {REAL, PTL_FLOAT},
    [ELEMENT_DOUBLE] = {REAL, PTL_DOUBLE},
    [ELEMENT_LONG_DOUBLE] = {REAL, PTL_LONG_DOUBLE},
    [ELEMENT_FLOAT_COMPLEX] = {COMPLEX, PTL_FLOAT_COMPLEX},
    [ELEMENT_DOUBLE_COMPLEX] = {COMPLEX, PTL_DOUBLE_COMPLEX},
    [ELEMENT_LONG_DOUBLE_COMPLEX] = {COMPLEX, PTL_LONG_DOUBLE_COMPLEX},
};

ptl_op_t portals_operation(operation op)
{
    return operations[op];
}

ptl_datatype_t portals_datatype(element type)
{
    return datatypes[type].name;
}

void portals_find_atomics(size_t largest_atomic, engine_abilities *found)
{
    for (element type = 0; type < ELEMENTS; type++)
        for (operation op = 0; op < datatypes[type].operations; op++)
            found->atomic_elements[op][type] = largest_atomic / element_size(type);
}
