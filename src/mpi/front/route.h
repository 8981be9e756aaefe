/* Decides where the exported functions lead: to Tutti's core if the program uses the MPI that it
 * was built for, and otherwise straight on to the program's MPI. */
#pragma once

/* At the first call, when the program has loaded its MPI, however late. */
void route_open(void);
/* For a function's MPI_ or PMPI_ name. NULL if the program's MPI lacks it. */
void *route_of(const char *name);
/* When the program starts MPI: says why Tutti stays out, if it does. */
void route_explain(void);
