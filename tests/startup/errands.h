#pragma once

/* A whole MPI program. Returns 0 if its results are right. */
int errands(void);
