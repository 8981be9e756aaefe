#include "bench/ranks/calls.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static any_function look_up(void *library, const char *name)
{
    return (any_function)dlsym(library, name);
}

any_function host_function(const char *name)
{
    /* The host is the library that has a function which Tutti will never replace. */
    static void *host;
    Dl_info library;
    if (!host && dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_processor_name"), &library))
        host = dlopen(library.dli_fname, RTLD_NOLOAD | RTLD_LAZY);
    return host ? look_up(host, name) : NULL;
}

bool tutti_is_loaded(void)
{
    return look_up(RTLD_DEFAULT, "MPI_Bcast") != host_function("MPI_Bcast");
}

static any_function side_function(side of, const char *name)
{
    char profiled[64];
    snprintf(profiled, sizeof profiled, "P%s", name);
    return of == HOST ? host_function(profiled) : look_up(RTLD_DEFAULT, name);
}

static any_function collective_function(side of, const char *prefix, collective which, form in)
{
    const char *word = collective_name(which);
    char name[60];
    if (in == NONBLOCKING)
        snprintf(name, sizeof name, "%s_I%s", prefix, word);
    else
        snprintf(name, sizeof name, "%s_%c%s%s", prefix, toupper(*word), word + 1,
                 in == PERSISTENT ? "_init" : "");
    return side_function(of, name);
}

entry_point find_entry_point(side of, collective which, form in)
{
    /* Open MPI 4 has the persistent forms as an extension. */
    const char *prefix = collective_function(HOST, "MPI", which, in) ? "MPI" : "MPIX";
    return (entry_point){which,
                         in,
                         collective_function(of, prefix, which, in),
                         (__typeof__(&MPI_Start))side_function(of, "MPI_Start"),
                         (__typeof__(&MPI_Wait))side_function(of, "MPI_Wait"),
                         (__typeof__(&MPI_Request_free))side_function(of, "MPI_Request_free")};
}

/* The parameters that come before the communicator. */
#define SENT const void *, int, MPI_Datatype
#define RECEIVED void *, int, MPI_Datatype
#define SENT_V const void *, const int *, const int *, MPI_Datatype
#define RECEIVED_V void *, const int *, const int *, MPI_Datatype
#define SENT_W const void *, const int *, const int *, const MPI_Datatype *
#define RECEIVED_W void *, const int *, const int *, const MPI_Datatype *
#define SENT_A const void *, const int *, const MPI_Aint *, const MPI_Datatype *
#define RECEIVED_A void *, const int *, const MPI_Aint *, const MPI_Datatype *
#define REDUCED(count) const void *, void *, count, MPI_Datatype, MPI_Op
#define UNWRAP(...) __VA_ARGS__

/* Both lists are in brackets, and end with the communicator. */
#define IN_FORM(types, values)                                                             \
    (entry->form == BLOCKING ? ((int(*) types)entry->function)values                       \
     : entry->form == NONBLOCKING                                                          \
         ? ((int (*)(UNWRAP types, MPI_Request *))entry->function)(UNWRAP values, request) \
         : ((int (*)(UNWRAP types, MPI_Info, MPI_Request *))entry->function)(              \
               UNWRAP values, MPI_INFO_NULL, request))
#define CALL(types, ...) IN_FORM((UNWRAP types, MPI_Comm), (__VA_ARGS__, a->comm))

#define BLOCK(buffer) a->buffer, a->count, a->type
#define BLOCKS(buffer) a->buffer, a->counts, a->starts, a->type
#define TYPED_BLOCKS(buffer) a->buffer, a->counts, a->byte_starts, a->types
#define ADDRESSED_BLOCKS(buffer) a->buffer, a->counts, a->addresses, a->types

void call(const entry_point *entry, const arguments *a, MPI_Request *request)
{
    switch (entry->collective) {
    case BARRIER:
        IN_FORM((MPI_Comm), (a->comm));
        break;
    case BCAST:
        CALL((RECEIVED, int), a->rank == a->root ? (void *)a->send : a->receive, a->count, a->type,
             a->root);
        break;
    case REDUCE:
        CALL((REDUCED(int), int), a->send, BLOCK(receive), a->sum, a->root);
        break;
    case ALLREDUCE:
    case REDUCE_SCATTER_BLOCK:
    case SCAN:
    case EXSCAN:
        CALL((REDUCED(int)), a->send, BLOCK(receive), a->sum);
        break;
    case REDUCE_SCATTER:
        CALL((REDUCED(const int *)), a->send, a->receive, a->counts, a->type, a->sum);
        break;
    case GATHER:
    case SCATTER:
        CALL((SENT, RECEIVED, int), BLOCK(send), BLOCK(receive), a->root);
        break;
    case GATHERV:
        CALL((SENT, RECEIVED_V, int), BLOCK(send), BLOCKS(receive), a->root);
        break;
    case SCATTERV:
        CALL((SENT_V, RECEIVED, int), BLOCKS(send), BLOCK(receive), a->root);
        break;
    case ALLGATHER:
    case ALLTOALL:
    case NEIGHBOR_ALLGATHER:
    case NEIGHBOR_ALLTOALL:
        CALL((SENT, RECEIVED), BLOCK(send), BLOCK(receive));
        break;
    case ALLGATHERV:
    case NEIGHBOR_ALLGATHERV:
        CALL((SENT, RECEIVED_V), BLOCK(send), BLOCKS(receive));
        break;
    case ALLTOALLV:
    case NEIGHBOR_ALLTOALLV:
        CALL((SENT_V, RECEIVED_V), BLOCKS(send), BLOCKS(receive));
        break;
    case ALLTOALLW:
        CALL((SENT_W, RECEIVED_W), TYPED_BLOCKS(send), TYPED_BLOCKS(receive));
        break;
    case NEIGHBOR_ALLTOALLW:
        CALL((SENT_A, RECEIVED_A), ADDRESSED_BLOCKS(send), ADDRESSED_BLOCKS(receive));
        break;
    case COLLECTIVES:
        break;
    }
}

void name_host(char *name, size_t room)
{
    static char version[8192 + MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    size_t used = 0;
    for (const char *c = version; *c && !strchr(",\n", *c) && used + 1 < room; c++)
        if (*c > ' ' || (used && name[used - 1] != ' '))
            name[used++] = *c > ' ' ? *c : ' ';
    name[used] = '\0';
}
