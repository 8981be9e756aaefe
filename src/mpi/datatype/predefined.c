#include "mpi/datatype/predefined.h"

#include "base/environment.h"
#include "mpi/datatype/type_shape.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

typedef struct {
    MPI_Datatype handle;
    type_family family;
} named_type;

/* Optional Fortran types are defined, or not, as the host's compiler has them. */
// clang-format off
static const named_type named_types[] = {
    {MPI_DOUBLE, FAMILY_REAL}, {MPI_INT, FAMILY_SIGNED}, {MPI_BYTE, FAMILY_BYTE},
    {MPI_SIGNED_CHAR, FAMILY_SIGNED}, {MPI_SHORT, FAMILY_SIGNED}, {MPI_LONG, FAMILY_SIGNED},
    {MPI_LONG_LONG, FAMILY_SIGNED}, {MPI_INT8_T, FAMILY_SIGNED}, {MPI_INT16_T, FAMILY_SIGNED},
    {MPI_INT32_T, FAMILY_SIGNED}, {MPI_INT64_T, FAMILY_SIGNED},
    {MPI_UNSIGNED_CHAR, FAMILY_UNSIGNED}, {MPI_UNSIGNED_SHORT, FAMILY_UNSIGNED},
    {MPI_UNSIGNED, FAMILY_UNSIGNED}, {MPI_UNSIGNED_LONG, FAMILY_UNSIGNED},
    {MPI_UNSIGNED_LONG_LONG, FAMILY_UNSIGNED}, {MPI_UINT8_T, FAMILY_UNSIGNED},
    {MPI_UINT16_T, FAMILY_UNSIGNED}, {MPI_UINT32_T, FAMILY_UNSIGNED},
    {MPI_UINT64_T, FAMILY_UNSIGNED},
    {MPI_AINT, FAMILY_FORTRAN_INTEGER}, {MPI_OFFSET, FAMILY_FORTRAN_INTEGER},
    {MPI_COUNT, FAMILY_FORTRAN_INTEGER}, {MPI_INTEGER, FAMILY_FORTRAN_INTEGER},
    {MPI_FLOAT, FAMILY_REAL}, {MPI_REAL, FAMILY_REAL}, {MPI_DOUBLE_PRECISION, FAMILY_REAL},
    {MPI_LONG_DOUBLE, FAMILY_LONG_DOUBLE},
    {MPI_C_BOOL, FAMILY_LOGICAL}, {MPI_CXX_BOOL, FAMILY_LOGICAL},
    {MPI_LOGICAL, FAMILY_FORTRAN_LOGICAL},
    {MPI_C_FLOAT_COMPLEX, FAMILY_COMPLEX}, {MPI_C_COMPLEX, FAMILY_COMPLEX},
    {MPI_C_DOUBLE_COMPLEX, FAMILY_COMPLEX}, {MPI_CXX_FLOAT_COMPLEX, FAMILY_COMPLEX},
    {MPI_CXX_DOUBLE_COMPLEX, FAMILY_COMPLEX}, {MPI_COMPLEX, FAMILY_COMPLEX},
    {MPI_DOUBLE_COMPLEX, FAMILY_COMPLEX}, {MPI_C_LONG_DOUBLE_COMPLEX, FAMILY_LONG_COMPLEX},
    {MPI_CXX_LONG_DOUBLE_COMPLEX, FAMILY_LONG_COMPLEX},
    {MPI_SHORT_INT, FAMILY_INTEGER_WITH_INT}, {MPI_2INT, FAMILY_INTEGER_WITH_INT},
    {MPI_LONG_INT, FAMILY_INTEGER_WITH_INT}, {MPI_FLOAT_INT, FAMILY_REAL_WITH_INT},
    {MPI_DOUBLE_INT, FAMILY_REAL_WITH_INT}, {MPI_LONG_DOUBLE_INT, FAMILY_LONG_DOUBLE_WITH_INT},
    {MPI_2INTEGER, FAMILY_INTEGER_PAIR}, {MPI_2REAL, FAMILY_REAL_PAIR},
    {MPI_2DOUBLE_PRECISION, FAMILY_REAL_PAIR},
    {MPI_CHAR, FAMILY_NONE}, {MPI_WCHAR, FAMILY_NONE}, {MPI_CHARACTER, FAMILY_NONE},
    {MPI_PACKED, FAMILY_NONE},
#ifdef MPI_INTEGER8
    {MPI_INTEGER1, FAMILY_FORTRAN_INTEGER}, {MPI_INTEGER2, FAMILY_FORTRAN_INTEGER},
    {MPI_INTEGER4, FAMILY_FORTRAN_INTEGER}, {MPI_INTEGER8, FAMILY_FORTRAN_INTEGER},
#endif
#ifdef MPI_INTEGER16
    {MPI_INTEGER16, FAMILY_FORTRAN_INTEGER},
#endif
#ifdef MPI_REAL8
    {MPI_REAL4, FAMILY_REAL}, {MPI_REAL8, FAMILY_REAL},
    {MPI_COMPLEX8, FAMILY_COMPLEX}, {MPI_COMPLEX16, FAMILY_COMPLEX},
#endif
#ifdef MPIX_C_FLOAT16
    {MPIX_C_FLOAT16, FAMILY_HALF},
#endif
#ifdef MPI_REAL2
    {MPI_REAL2, FAMILY_HALF},
#endif
#ifdef MPIX_BFLOAT16
    {MPIX_BFLOAT16, FAMILY_BFLOAT},
#endif
#ifdef MPIX_C_BF16
    {MPIX_C_BF16, FAMILY_BFLOAT},
#endif
#ifdef MPI_REAL16
    {MPI_REAL16, FAMILY_QUAD},
#endif
#ifdef MPI_COMPLEX32
    {MPI_COMPLEX32, FAMILY_QUAD_COMPLEX},
#endif
#ifdef MPI_LOGICAL8
    {MPI_LOGICAL1, FAMILY_FORTRAN_LOGICAL}, {MPI_LOGICAL2, FAMILY_FORTRAN_LOGICAL},
    {MPI_LOGICAL4, FAMILY_FORTRAN_LOGICAL}, {MPI_LOGICAL8, FAMILY_FORTRAN_LOGICAL},
#endif
};
// clang-format on

void for_each_predefined_type(void (*visit)(MPI_Datatype, type_family))
{
    for (size_t i = 0; i < LENGTH(named_types); i++)
        visit(named_types[i].handle, named_types[i].family);
}

static type_family family_by_name(MPI_Datatype handle)
{
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length;
    PMPI_Type_get_name(handle, name, &length);
    return text_matches(name, "MPIX_@(C_BF16|BFLOAT16)")                           ? FAMILY_BFLOAT
           : text_matches(name, "@(MPIX_C_FLOAT16|MPI?(X)_SHORT_FLOAT|MPI_REAL2)") ? FAMILY_HALF
                                                                                   : FAMILY_NONE;
}

type_family parameterized_family(MPI_Datatype handle)
{
    const int combiner = type_combiner(handle);
    return combiner == MPI_COMBINER_F90_INTEGER   ? FAMILY_FORTRAN_INTEGER
           : combiner == MPI_COMBINER_F90_REAL    ? FAMILY_REAL
           : combiner == MPI_COMBINER_F90_COMPLEX ? FAMILY_COMPLEX
           : combiner == MPI_COMBINER_NAMED       ? family_by_name(handle)
                                                  : FAMILY_NONE;
}

enum {
    ARITHMETIC = 1 << OP_SUM | 1 << OP_PROD,
    ORDERED = ARITHMETIC | 1 << OP_MIN | 1 << OP_MAX,
    LOGIC = 1 << OP_LAND | 1 << OP_LOR | 1 << OP_LXOR,
    BITWISE = 1 << OP_BAND | 1 << OP_BOR | 1 << OP_BXOR,
    LOCATING = 1 << OP_MINLOC | 1 << OP_MAXLOC,
};

static const struct {
    unsigned operations;
    size_t count;
    element elements[5];
} families[] = {
    [FAMILY_SIGNED] = {ORDERED | LOGIC | BITWISE,
                       4,
                       {ELEMENT_I8, ELEMENT_I16, ELEMENT_I32, ELEMENT_I64}},
    [FAMILY_UNSIGNED] = {ORDERED | LOGIC | BITWISE,
                         4,
                         {ELEMENT_U8, ELEMENT_U16, ELEMENT_U32, ELEMENT_U64}},
    [FAMILY_FORTRAN_INTEGER] = {ORDERED | BITWISE,
                                5,
                                {ELEMENT_I8, ELEMENT_I16, ELEMENT_I32, ELEMENT_I64, ELEMENT_I128}},
    [FAMILY_LOGICAL] = {LOGIC, 4, {ELEMENT_U8, ELEMENT_U16, ELEMENT_U32, ELEMENT_U64}},
    [FAMILY_FORTRAN_LOGICAL] = {LOGIC, 4, {ELEMENT_U8, ELEMENT_U16, ELEMENT_U32, ELEMENT_U64}},
    [FAMILY_BYTE] = {BITWISE, 1, {ELEMENT_U8}},
    [FAMILY_REAL] = {ORDERED, 2, {ELEMENT_FLOAT, ELEMENT_DOUBLE}},
    [FAMILY_HALF] = {ORDERED, 1, {ELEMENT_HALF}},
    [FAMILY_BFLOAT] = {ORDERED, 1, {ELEMENT_BFLOAT}},
    [FAMILY_LONG_DOUBLE] = {ORDERED, 1, {ELEMENT_LONG_DOUBLE}},
    [FAMILY_COMPLEX] = {ARITHMETIC, 2, {ELEMENT_FLOAT_COMPLEX, ELEMENT_DOUBLE_COMPLEX}},
    [FAMILY_LONG_COMPLEX] = {ARITHMETIC, 1, {ELEMENT_LONG_DOUBLE_COMPLEX}},
/* On POWER, a Fortran compiler may make a real of 16 bytes a pair of doubles. */
#if defined(__x86_64__) || defined(__aarch64__)
    [FAMILY_QUAD] = {ORDERED, 1, {ELEMENT_QUAD}},
    [FAMILY_QUAD_COMPLEX] = {ARITHMETIC, 1, {ELEMENT_QUAD_COMPLEX}},
#endif
    [FAMILY_INTEGER_WITH_INT] = {LOCATING, 3, {ELEMENT_I16_I32, ELEMENT_I32_I32, ELEMENT_I64_I32}},
    [FAMILY_REAL_WITH_INT] = {LOCATING, 2, {ELEMENT_FLOAT_I32, ELEMENT_DOUBLE_I32}},
    [FAMILY_LONG_DOUBLE_WITH_INT] = {LOCATING, 1, {ELEMENT_LONG_DOUBLE_I32}},
    [FAMILY_INTEGER_PAIR] = {LOCATING, 2, {ELEMENT_I32_I32, ELEMENT_I64_I64}},
    [FAMILY_REAL_PAIR] = {LOCATING, 2, {ELEMENT_FLOAT_FLOAT, ELEMENT_DOUBLE_DOUBLE}},
};

static unsigned uncertain_families; /* a bit for each */

static bool has_size(MPI_Datatype type, size_t bytes)
{
    int size;
    return type != MPI_DATATYPE_NULL && !PMPI_Type_size(type, &size) && (size_t)size == bytes;
}

/* POWER has two formats of one size, and the host may be built for the other. */
static bool host_shares_long_double(void)
{
    const long double third = 1.0L / 3;
    long double product = 4;
    return has_size(MPI_LONG_DOUBLE, sizeof product) &&
           !PMPI_Reduce_local(&third, &product, 1, MPI_LONG_DOUBLE, MPI_PROD) &&
           product == 4 * third;
}

/* Tutti's truth is 1. That of some Fortran compilers is -1. */
static bool host_shares_truth(void)
{
    int both = 1;
    return has_size(MPI_LOGICAL, sizeof both) &&
           !PMPI_Reduce_local(&(int){1}, &both, 1, MPI_LOGICAL, MPI_LAND) && both == 1;
}

/* A host without Fortran refuses the question, through the handler of the world or of self. A
 * session has neither to set aside, so it cannot ask. */
void predefined_start(void)
{
    MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Errhandler handlers[LENGTH(comms)];
    for (size_t i = 0; !job.by_session && i < LENGTH(comms); i++) {
        PMPI_Comm_get_errhandler(comms[i], &handlers[i]);
        PMPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
    }
    if (!job_can_reduce_locally() || !host_shares_long_double())
        uncertain_families |=
            1 << FAMILY_LONG_DOUBLE | 1 << FAMILY_LONG_COMPLEX | 1 << FAMILY_LONG_DOUBLE_WITH_INT;
    if (job.by_session || !host_shares_truth())
        uncertain_families |= 1 << FAMILY_FORTRAN_LOGICAL;
    for (size_t i = 0; !job.by_session && i < LENGTH(comms); i++) {
        PMPI_Comm_set_errhandler(comms[i], handlers[i]);
        PMPI_Errhandler_free(&handlers[i]);
    }
    host.MPI_Allreduce(MPI_IN_PLACE, &uncertain_families, 1, MPI_UNSIGNED, MPI_BOR, job.world);
}

unsigned family_operations(type_family family, size_t size, element *found)
{
    if (uncertain_families >> family & 1)
        return 0;
    for (size_t i = 0; i < families[family].count; i++) {
        *found = families[family].elements[i];
        if (element_size(*found) == size)
            return families[family].operations;
    }
    return 0;
}

operation predefined_operation(MPI_Op handle)
{
    static const MPI_Op handles[OPERATIONS] = {
        [OP_SUM] = MPI_SUM,   [OP_PROD] = MPI_PROD,     [OP_MIN] = MPI_MIN,
        [OP_MAX] = MPI_MAX,   [OP_LAND] = MPI_LAND,     [OP_LOR] = MPI_LOR,
        [OP_LXOR] = MPI_LXOR, [OP_BAND] = MPI_BAND,     [OP_BOR] = MPI_BOR,
        [OP_BXOR] = MPI_BXOR, [OP_MINLOC] = MPI_MINLOC, [OP_MAXLOC] = MPI_MAXLOC,
    };
    operation op = 0;
    while (op < OPERATIONS && handles[op] != handle)
        op++;
    return op;
}
