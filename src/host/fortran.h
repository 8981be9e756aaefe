/* In the collectives that have arrays of counts, the Fortran bindings of recent Open MPIs take the
 * new request for one of the host's own, and write past the end of any other. */
#pragma once

#include "call/problem.h"

/* Collective over the world. */
void fortran_start(void);
/* Why all ranks must get this collective's request from the host, or NULL. */
const char *fortran_objection(collective which);
