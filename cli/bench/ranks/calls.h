/* Makes one collective call, in any form, on Tutti or on the host. */
#pragma once

#include "bench/results.h"

#include <mpi.h>

/* The arguments of all collectives. Every block has `count` elements. */
typedef struct {
    const void *send;
    void *receive;
    int count, rank, root;
    const int *counts, *starts, *byte_starts; /* by rank, or by edge */
    const MPI_Aint *addresses;                /* by edge */
    MPI_Datatype type;
    const MPI_Datatype *types; /* by rank */
    MPI_Op sum;
    MPI_Comm comm;
} arguments;

typedef void (*any_function)(void);

typedef struct {
    collective collective;
    form form;
    any_function function; /* NULL if the host lacks this form */
    int (*start)(MPI_Request *);
    int (*wait)(MPI_Request *, MPI_Status *);
    int (*free)(MPI_Request *);
} entry_point;

/* The host's own function of that name, whatever is loaded in front of it. */
any_function host_function(const char *name);
#define HOST_FUNCTION(name) ((__typeof__(&name))host_function("P" #name))

/* Whether Tutti stands in front of the host at all. */
bool tutti_is_loaded(void);

/* "Open MPI v4.1.4" or "MPICH Version: 4.0.2". */
void name_host(char *name, size_t room);

entry_point find_entry_point(side of, collective which, form in);
/* The nonblocking form starts a request, and the persistent form makes one. */
void call(const entry_point *entry, const arguments *a, MPI_Request *request);
