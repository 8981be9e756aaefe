/* An MPI operation on a datatype, as a reducer of packed data. */
#pragma once

#include "core/call.h"
#include "mpi/datatype/datatype.h"

typedef struct {
    reducer reducer; /* first, so that `apply` can find the rest */
    MPI_Op handle;
    const datatype *type;
    bool commutes;
} host_reducer;

/* False if the operation is predefined and MPI does not define it on this type. A host may, as an
 * extension, so the verdict is left to it. Also if the host cannot run a user's function for Tutti.
 */
bool reducer_describe(host_reducer *r, MPI_Op handle, const datatype *type);
