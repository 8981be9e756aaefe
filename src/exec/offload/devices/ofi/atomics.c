/* Reductions, in libfabric's terms. */
#include "exec/offload/devices/ofi/ofi.h"

static const enum fi_op operations[] = {
    [OP_SUM] = FI_SUM,   [OP_PROD] = FI_PROD, [OP_MIN] = FI_MIN,   [OP_MAX] = FI_MAX,
    [OP_LAND] = FI_LAND, [OP_LOR] = FI_LOR,   [OP_LXOR] = FI_LXOR, [OP_BAND] = FI_BAND,
    [OP_BOR] = FI_BOR,   [OP_BXOR] = FI_BXOR,
};

static const struct {
    bool exists;
    enum fi_datatype name;
} datatypes[ELEMENTS] = {
    [ELEMENT_I8] = {true, FI_INT8},
    [ELEMENT_I16] = {true, FI_INT16},
    [ELEMENT_I32] = {true, FI_INT32},
    [ELEMENT_I64] = {true, FI_INT64},
    [ELEMENT_U8] = {true, FI_UINT8},
    [ELEMENT_U16] = {true, FI_UINT16},
    [ELEMENT_U32] = {true, FI_UINT32},
    [ELEMENT_U64] = {true, FI_UINT64},
    [ELEMENT_FLOAT] = {true, FI_FLOAT},
    [ELEMENT_DOUBLE] = {true, FI_DOUBLE},
    [ELEMENT_LONG_DOUBLE] = {true, FI_LONG_DOUBLE},
    [ELEMENT_FLOAT_COMPLEX] = {true, FI_FLOAT_COMPLEX},
    [ELEMENT_DOUBLE_COMPLEX] = {true, FI_DOUBLE_COMPLEX},
    [ELEMENT_LONG_DOUBLE_COMPLEX] = {true, FI_LONG_DOUBLE_COMPLEX},
};

enum fi_op ofi_operation(operation op)
{
    return operations[op];
}

enum fi_datatype ofi_datatype(element type)
{
    return datatypes[type].name;
}

void ofi_find_atomics(const engine *e, engine_abilities *found)
{
    for (operation op = 0; op < LENGTH(operations); op++)
        for (element type = 0; type < ELEMENTS; type++) {
            size_t count;
            if (datatypes[type].exists &&
                fi_atomicvalid(e->endpoint, datatypes[type].name, operations[op], &count) == 0)
                found->atomic_elements[op][type] = count;
        }
}
