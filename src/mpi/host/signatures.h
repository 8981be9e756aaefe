/* The one description of each MPI function that Tutti defines. Entry points and the table of the
 * host's own functions are both stamped from these lists. */
#pragma once

#include <mpi.h>
#if defined(OPEN_MPI) && MPI_VERSION < 4
#include <mpi-ext.h> /* the persistent collectives, as MPIX_ */
#endif

#define SPREAD(...) __VA_ARGS__

/* Each collective: its names, parameters, arguments, and fields of `arguments`. N is the type of
 * a count and D of a displacement. */
// clang-format off
#define SEND(N) const void *from, N sent, MPI_Datatype send_type
#define SENDS(N, D) const void *from, const N sent[], const D send_at[]
#define RECEIVE(N) void *to, N received, MPI_Datatype receive_type
#define RECEIVES(N, D) void *to, const N received[], const D receive_at[]
#define REDUCTION(N) const void *from, void *to, N count, MPI_Datatype type, MPI_Op op
#define SEND_ONE .send = {.address = from, .count = sent, .type = send_type}
#define SEND_MANY .send = {.address = from, .counts = sent, .places = send_at, .type = send_type}
#define RECEIVE_ONE .receive = {.address = to, .count = received, .type = receive_type}
#define RECEIVE_MANY \
    .receive = {.address = to, .counts = received, .places = receive_at, .type = receive_type}
#define REDUCE_ONE .send = {.address = from, .count = count, .type = type}, \
    .receive = {.address = to, .count = count, .type = type}, .op = op

#define FOR_BARRIER(X) X(BARRIER, Barrier, Ibarrier, (MPI_Comm comm), (comm), (.root = 0))

#define FOR_COLLECTIVES_WITH_DATA(X, N, D) \
    X(BCAST, Bcast, Ibcast, (RECEIVE(N), int root, MPI_Comm comm), \
      (to, received, receive_type, root, comm), (RECEIVE_ONE, .root = root)) \
    X(REDUCE, Reduce, Ireduce, (REDUCTION(N), int root, MPI_Comm comm), \
      (from, to, count, type, op, root, comm), (REDUCE_ONE, .root = root)) \
    X(ALLREDUCE, Allreduce, Iallreduce, (REDUCTION(N), MPI_Comm comm), \
      (from, to, count, type, op, comm), (REDUCE_ONE)) \
    X(SCAN, Scan, Iscan, (REDUCTION(N), MPI_Comm comm), \
      (from, to, count, type, op, comm), (REDUCE_ONE)) \
    X(EXSCAN, Exscan, Iexscan, (REDUCTION(N), MPI_Comm comm), \
      (from, to, count, type, op, comm), (REDUCE_ONE)) \
    X(REDUCE_SCATTER_BLOCK, Reduce_scatter_block, Ireduce_scatter_block, \
      (REDUCTION(N), MPI_Comm comm), (from, to, count, type, op, comm), (REDUCE_ONE)) \
    X(REDUCE_SCATTER, Reduce_scatter, Ireduce_scatter, \
      (const void *from, void *to, const N counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
      (from, to, counts, type, op, comm), \
      (.send = {.address = from, .counts = counts, .type = type}, \
       .receive = {.address = to, .type = type}, .op = op)) \
    X(GATHER, Gather, Igather, (SEND(N), RECEIVE(N), int root, MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_type, root, comm), \
      (SEND_ONE, RECEIVE_ONE, .root = root)) \
    X(SCATTER, Scatter, Iscatter, (SEND(N), RECEIVE(N), int root, MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_type, root, comm), \
      (SEND_ONE, RECEIVE_ONE, .root = root)) \
    X(ALLGATHER, Allgather, Iallgather, (SEND(N), RECEIVE(N), MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_type, comm), (SEND_ONE, RECEIVE_ONE)) \
    X(ALLTOALL, Alltoall, Ialltoall, (SEND(N), RECEIVE(N), MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_type, comm), (SEND_ONE, RECEIVE_ONE)) \
    X(GATHERV, Gatherv, Igatherv, \
      (SEND(N), RECEIVES(N, D), MPI_Datatype receive_type, int root, MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_at, receive_type, root, comm), \
      (SEND_ONE, RECEIVE_MANY, .root = root)) \
    X(SCATTERV, Scatterv, Iscatterv, \
      (SENDS(N, D), MPI_Datatype send_type, RECEIVE(N), int root, MPI_Comm comm), \
      (from, sent, send_at, send_type, to, received, receive_type, root, comm), \
      (SEND_MANY, RECEIVE_ONE, .root = root)) \
    X(ALLGATHERV, Allgatherv, Iallgatherv, \
      (SEND(N), RECEIVES(N, D), MPI_Datatype receive_type, MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_at, receive_type, comm), \
      (SEND_ONE, RECEIVE_MANY)) \
    X(ALLTOALLV, Alltoallv, Ialltoallv, \
      (SENDS(N, D), MPI_Datatype send_type, RECEIVES(N, D), MPI_Datatype receive_type, \
       MPI_Comm comm), \
      (from, sent, send_at, send_type, to, received, receive_at, receive_type, comm), \
      (SEND_MANY, RECEIVE_MANY)) \
    X(ALLTOALLW, Alltoallw, Ialltoallw, \
      (SENDS(N, D), const MPI_Datatype send_types[], RECEIVES(N, D), \
       const MPI_Datatype receive_types[], MPI_Comm comm), \
      (from, sent, send_at, send_types, to, received, receive_at, receive_types, comm), \
      (.send = {.address = from, .counts = sent, .places = send_at, .types = send_types}, \
       .receive = {.address = to, .counts = received, .places = receive_at, \
                   .types = receive_types})) \
    X(NEIGHBOR_ALLGATHER, Neighbor_allgather, Ineighbor_allgather, \
      (SEND(N), RECEIVE(N), MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_type, comm), (SEND_ONE, RECEIVE_ONE)) \
    X(NEIGHBOR_ALLGATHERV, Neighbor_allgatherv, Ineighbor_allgatherv, \
      (SEND(N), RECEIVES(N, D), MPI_Datatype receive_type, MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_at, receive_type, comm), \
      (SEND_ONE, RECEIVE_MANY)) \
    X(NEIGHBOR_ALLTOALL, Neighbor_alltoall, Ineighbor_alltoall, \
      (SEND(N), RECEIVE(N), MPI_Comm comm), \
      (from, sent, send_type, to, received, receive_type, comm), (SEND_ONE, RECEIVE_ONE)) \
    X(NEIGHBOR_ALLTOALLV, Neighbor_alltoallv, Ineighbor_alltoallv, \
      (SENDS(N, D), MPI_Datatype send_type, RECEIVES(N, D), MPI_Datatype receive_type, \
       MPI_Comm comm), \
      (from, sent, send_at, send_type, to, received, receive_at, receive_type, comm), \
      (SEND_MANY, RECEIVE_MANY)) \
    X(NEIGHBOR_ALLTOALLW, Neighbor_alltoallw, Ineighbor_alltoallw, \
      (SENDS(N, MPI_Aint), const MPI_Datatype send_types[], RECEIVES(N, MPI_Aint), \
       const MPI_Datatype receive_types[], MPI_Comm comm), \
      (from, sent, send_at, send_types, to, received, receive_at, receive_types, comm), \
      (.send = {.address = from, .counts = sent, .places = send_at, .types = send_types}, \
       .receive = {.address = to, .counts = received, .places = receive_at, \
                   .types = receive_types}))

/* A collective's three forms. Whoever expands these defines
 * COLLECTIVE_FUNCTION(name, parameters, arguments, fields). */
#define THREE_FORMS(which, blocking, nonblocking, persistent, parameters, passed, ...) \
    COLLECTIVE_FUNCTION(blocking, parameters, passed, (.collective = which, __VA_ARGS__)) \
    COLLECTIVE_FUNCTION(nonblocking, (SPREAD parameters, MPI_Request *request), \
        (SPREAD passed, request), \
        (.collective = which, .form = NONBLOCKING, .request = request, __VA_ARGS__)) \
    COLLECTIVE_FUNCTION(persistent, (SPREAD parameters, MPI_Info info, MPI_Request *request), \
        (SPREAD passed, info, request), \
        (.collective = which, .form = PERSISTENT, .request = request, __VA_ARGS__))

#if defined(OPEN_MPI) && MPI_VERSION < 4 && OMPI_MAJOR_VERSION < 5
#define PERSISTENT_NAME(name) MPIX_##name##_init
#else
#define PERSISTENT_NAME(name) MPI_##name##_init
#endif

#define INT_FORMS(which, name, iname, parameters, passed, fields) \
    THREE_FORMS(which, MPI_##name, MPI_##iname, PERSISTENT_NAME(name), parameters, passed, \
                SPREAD fields)
#define LARGE_FORMS(which, name, iname, parameters, passed, fields) \
    THREE_FORMS(which, MPI_##name##_c, MPI_##iname##_c, MPI_##name##_init_c, parameters, passed, \
                .large = true, SPREAD fields)

#if MPI_VERSION >= 4
#define LARGE_COLLECTIVE_FUNCTIONS FOR_COLLECTIVES_WITH_DATA(LARGE_FORMS, MPI_Count, MPI_Aint)
#else
#define LARGE_COLLECTIVE_FUNCTIONS
#endif
#define COLLECTIVE_FUNCTIONS \
    FOR_BARRIER(INT_FORMS) FOR_COLLECTIVES_WITH_DATA(INT_FORMS, int, int) LARGE_COLLECTIVE_FUNCTIONS

/* The blocking calls that make a communicator, in `made`. */
#define FOR_CONSTRUCTORS(X) \
    X(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made)) \
    X(MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *made), (comm, group, made)) \
    X(MPI_Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made), \
      (comm, group, tag, made)) \
    X(MPI_Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made), \
      (comm, colour, key, made)) \
    X(MPI_Comm_split_type, (MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *made), \
      (comm, kind, key, info, made)) \
    X(MPI_Cart_create, (MPI_Comm comm, int n, const int sizes[], const int periods[], int reorder, \
      MPI_Comm *made), (comm, n, sizes, periods, reorder, made)) \
    X(MPI_Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm *made), (comm, kept, made)) \
    X(MPI_Graph_create, (MPI_Comm comm, int n, const int index[], const int edges[], int reorder, \
      MPI_Comm *made), (comm, n, index, edges, reorder, made)) \
    X(MPI_Dist_graph_create, (MPI_Comm comm, int n, const int from[], const int degrees[], \
      const int to[], const int weights[], MPI_Info info, int reorder, MPI_Comm *made), \
      (comm, n, from, degrees, to, weights, info, reorder, made)) \
    X(MPI_Dist_graph_create_adjacent, (MPI_Comm comm, int ins, const int from[], \
      const int in_weights[], int outs, const int to[], const int out_weights[], MPI_Info info, \
      int reorder, MPI_Comm *made), \
      (comm, ins, from, in_weights, outs, to, out_weights, info, reorder, made)) \
    X(MPI_Intercomm_create, (MPI_Comm comm, int leader, MPI_Comm bridge, int remote, int tag, \
      MPI_Comm *made), (comm, leader, bridge, remote, tag, made)) \
    X(MPI_Intercomm_merge, (MPI_Comm comm, int high, MPI_Comm *made), (comm, high, made))

/* The calls that complete requests. Each has its array, and the call of completion.h that stands in. */
#define REQUESTS int count, MPI_Request requests[]
#define FOR_COMPLETIONS(X) FOR_STATUS_ARRAYS(X) \
    X(MPI_Wait, (MPI_Request *request, MPI_Status *result), (request, result), \
      1, request, complete_one(WAIT, request, NULL, result)) \
    X(MPI_Test, (MPI_Request *request, int *done, MPI_Status *result), (request, done, result), \
      1, request, complete_one(TEST, request, done, result)) \
    X(MPI_Request_get_status, (MPI_Request request, int *done, MPI_Status *result), \
      (request, done, result), 1, &request, complete_one(LOOK, &request, done, result)) \
    X(MPI_Waitall, (REQUESTS, MPI_Status *results), (count, requests, results), \
      count, requests, complete_all(WAIT, count, requests, NULL, results)) \
    X(MPI_Testall, (REQUESTS, int *done, MPI_Status *results), (count, requests, done, results), \
      count, requests, complete_all(TEST, count, requests, done, results)) \
    X(MPI_Waitany, (REQUESTS, int *which, MPI_Status *result), (count, requests, which, result), \
      count, requests, complete_any(WAIT, count, requests, which, NULL, result)) \
    X(MPI_Testany, (REQUESTS, int *which, int *done, MPI_Status *result), \
      (count, requests, which, done, result), \
      count, requests, complete_any(TEST, count, requests, which, done, result)) \
    X(MPI_Waitsome, (REQUESTS, int *ended, int which[], MPI_Status *results), \
      (count, requests, ended, which, results), \
      count, requests, complete_some(WAIT, count, requests, ended, which, results)) \
    X(MPI_Testsome, (REQUESTS, int *ended, int which[], MPI_Status *results), \
      (count, requests, ended, which, results), \
      count, requests, complete_some(TEST, count, requests, ended, which, results))

/* A host with MPICH's ABI may be newer than the header. */
#if MPI_VERSION * 100 + MPI_SUBVERSION >= 401 || defined(MPICH_NUMVERSION)
#define HAS_STATUS_ARRAYS
#define FOR_STATUS_ARRAYS(X) \
    X(MPI_Request_get_status_all, (int count, const MPI_Request requests[], int *done, \
      MPI_Status *results), (count, requests, done, results), \
      count, requests, complete_all(LOOK, count, (MPI_Request *)requests, done, results)) \
    X(MPI_Request_get_status_any, (int count, const MPI_Request requests[], int *which, \
      int *done, MPI_Status *result), (count, requests, which, done, result), \
      count, requests, complete_any(LOOK, count, (MPI_Request *)requests, which, done, result)) \
    X(MPI_Request_get_status_some, (int count, const MPI_Request requests[], int *ended, \
      int which[], MPI_Status *results), (count, requests, ended, which, results), \
      count, requests, complete_some(LOOK, count, (MPI_Request *)requests, ended, which, results))
#else
#define FOR_STATUS_ARRAYS(X)
#endif

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40300000
#define HAS_ASYNC_THINGS /* MPICH's progress hook */
#endif

#if MPI_VERSION >= 4
#define FOR_PARTITIONS(X) \
    X(MPI_Parrived, (MPI_Request request, int part, int *done), (request, part, done))
#else
#define FOR_PARTITIONS(X)
#endif

/* The calls in which some host reaches no hook: those that a program may repeat in order to wait,
 * and those that wait. */
#ifndef OPEN_MPI
#define HOST_IPROBE host.MPI_Iprobe
#define FOR_POLLS(X) FOR_PARTITIONS(X) \
    X(MPI_Iprobe, (int source, int tag, MPI_Comm comm, int *found, MPI_Status *result), \
      (source, tag, comm, found, result)) \
    X(MPI_Improbe, (int source, int tag, MPI_Comm comm, int *found, MPI_Message *message, \
      MPI_Status *result), (source, tag, comm, found, message, result)) \
    X(MPI_Win_test, (MPI_Win window, int *done), (window, done)) \
    X(MPI_Win_sync, (MPI_Win window), (window)) \
    X(MPI_Win_flush, (int rank, MPI_Win window), (rank, window)) \
    X(MPI_Win_flush_all, (MPI_Win window), (window)) \
    X(MPI_Win_flush_local, (int rank, MPI_Win window), (rank, window)) \
    X(MPI_Win_flush_local_all, (MPI_Win window), (window)) \
    X(MPI_Win_unlock, (int rank, MPI_Win window), (rank, window)) \
    X(MPI_Win_unlock_all, (MPI_Win window), (window))
#define FOR_POLLED_WAITS(X) \
    X(MPI_Probe, (int source, int tag, MPI_Comm comm, MPI_Status *result), \
      (source, tag, comm, result), MPI_Iprobe(source, tag, comm, &done, result)) \
    X(MPI_Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *result), \
      (source, tag, comm, message, result), MPI_Improbe(source, tag, comm, &done, message, result)) \
    X(MPI_Win_wait, (MPI_Win window), (window), MPI_Win_test(window, &done))
#else
#define HOST_IPROBE PMPI_Iprobe
#define FOR_POLLS(X)
#define FOR_POLLED_WAITS(X)
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_SESSIONS
#define FOR_SESSIONS(X) \
    X(MPI_Session_finalize, (MPI_Session *session), (session)) \
    X(MPI_Comm_create_from_group, (MPI_Group group, const char *tag, MPI_Info info, \
      MPI_Errhandler handler, MPI_Comm *made), (group, tag, info, handler, made)) \
    X(MPI_Session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session *session), \
      (info, handler, session))
#else
#define FOR_SESSIONS(X)
#endif

#define FOR_OTHER_FUNCTIONS(X) \
    FOR_COMPLETIONS(X) FOR_POLLS(X) FOR_POLLED_WAITS(X) FOR_SESSIONS(X) \
    X(MPI_Init, (int *argc, char ***argv), (argc, argv)) \
    X(MPI_Init_thread, (int *argc, char ***argv, int wanted, int *given), \
      (argc, argv, wanted, given)) \
    X(MPI_Finalize, (void), ()) \
    X(MPI_Abort, (MPI_Comm comm, int exit_code), (comm, exit_code)) \
    X(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made), (comm, info, made)) \
    X(MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info), (comm, info)) \
    X(MPI_Comm_free, (MPI_Comm *comm), (comm)) \
    X(MPI_Comm_disconnect, (MPI_Comm *comm), (comm)) \
    X(MPI_Start, (MPI_Request *request), (request)) \
    X(MPI_Startall, (int count, MPI_Request requests[]), (count, requests)) \
    X(MPI_Request_free, (MPI_Request *request), (request)) \
    X(MPI_Alloc_mem, (MPI_Aint bytes, MPI_Info info, void *result), (bytes, info, result)) \
    X(MPI_Free_mem, (void *block), (block)) \
    X(MPI_Type_free, (MPI_Datatype *type), (type)) \
    X(MPI_Op_free, (MPI_Op *op), (op))
// clang-format on
