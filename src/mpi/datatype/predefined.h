/* MPI's predefined datatypes and operations, in the kernels' terms. */
#pragma once

#include "core/kernels/reduce.h"

#include <mpi.h>

/* The standard's groups of types, cut finer where the elements differ. */
typedef enum {
    FAMILY_NONE,
    FAMILY_SIGNED,
    FAMILY_UNSIGNED,
    FAMILY_FORTRAN_INTEGER,
    FAMILY_LOGICAL,
    FAMILY_FORTRAN_LOGICAL,
    FAMILY_BYTE,
    FAMILY_REAL,
    FAMILY_HALF,
    FAMILY_BFLOAT,
    FAMILY_LONG_DOUBLE,
    FAMILY_COMPLEX,
    FAMILY_LONG_COMPLEX,
    FAMILY_QUAD,
    FAMILY_QUAD_COMPLEX,
    FAMILY_INTEGER_WITH_INT,
    FAMILY_REAL_WITH_INT,
    FAMILY_LONG_DOUBLE_WITH_INT,
    FAMILY_INTEGER_PAIR,
    FAMILY_REAL_PAIR,
} type_family;

/* Collective over the world. Families whose format differs in the host then allow no operation. */
void predefined_start(void);

void for_each_predefined_type(void (*visit)(MPI_Datatype, type_family));
/* Of a type from MPI_Type_create_f90_integer or its kin, or of a 16-bit float that the host has and
 * its header lacks. FAMILY_NONE for any other. */
type_family parameterized_family(MPI_Datatype handle);

/* Finds the family's element of this size, and returns a bit for each operation allowed on it. */
unsigned family_operations(type_family family, size_t size, element *found);

/* OPERATIONS if the handle is not a predefined reduction. */
operation predefined_operation(MPI_Op handle);
