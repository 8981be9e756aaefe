/* An erroneous call, made by all ranks alike, gives its class through the communicator's handler
 * and leaves the communicator fit for use. */
#include "call/problem.h"
#include "cases/cases.h"

typedef struct {
    int root, count;
    MPI_Datatype type;
    MPI_Op op;
} call_arguments;

/* A host with no progress hook keeps the other forms, and does not check their arguments well. */
#if defined(MPI_ABI_VERSION) || (defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40300000)
#define LAST_FORM BLOCKING
#else
#define LAST_FORM PERSISTENT
#endif

static MPI_Comm comm;
static int handled, handled_code;

static void note_error(MPI_Comm *where, int *code, ...)
{
    CHECK(*where == comm, "the error was raised on another communicator");
    handled++;
    handled_code = *code;
}

#define CALL(Name, name, ...)                                      \
    (f == BLOCKING      ? MPI_##Name(__VA_ARGS__, comm)            \
     : f == NONBLOCKING ? MPI_I##name(__VA_ARGS__, comm, &request) \
                        : PERSISTENT_CALL(Name)(__VA_ARGS__, comm, MPI_INFO_NULL, &request))

static int make_call(collective which, form f, call_arguments a)
{
    static int in[2 * MAX_RANKS], out[2 * MAX_RANKS];
    int counts[MAX_RANKS], places[MAX_RANKS], offsets[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    MPI_Request request;
    for (int k = 0; k < size; k++) {
        counts[k] = a.count;
        places[k] = k;
        offsets[k] = k * (int)sizeof(int);
        types[k] = a.type;
    }
    switch (which) {
    case BCAST:
        return CALL(Bcast, bcast, out, a.count, a.type, a.root);
    case REDUCE:
        return CALL(Reduce, reduce, in, out, a.count, a.type, a.op, a.root);
    case ALLREDUCE:
        return CALL(Allreduce, allreduce, in, out, a.count, a.type, a.op);
    case GATHER:
        return CALL(Gather, gather, in, a.count, a.type, out, a.count, a.type, a.root);
    case GATHERV:
        return CALL(Gatherv, gatherv, in, a.count, a.type, out, counts, places, a.type, a.root);
    case SCATTER:
        return CALL(Scatter, scatter, in, a.count, a.type, out, a.count, a.type, a.root);
    case SCATTERV:
        return CALL(Scatterv, scatterv, in, counts, places, a.type, out, a.count, a.type, a.root);
    case ALLGATHER:
        return CALL(Allgather, allgather, in, a.count, a.type, out, a.count, a.type);
    case ALLGATHERV:
        return CALL(Allgatherv, allgatherv, in, a.count, a.type, out, counts, places, a.type);
    case ALLTOALL:
        return CALL(Alltoall, alltoall, in, a.count, a.type, out, a.count, a.type);
    case ALLTOALLV:
        return CALL(Alltoallv, alltoallv, in, counts, places, a.type, out, counts, places, a.type);
    case ALLTOALLW:
        return CALL(Alltoallw, alltoallw, in, counts, offsets, types, out, counts, offsets, types);
    case REDUCE_SCATTER:
        return CALL(Reduce_scatter, reduce_scatter, in, out, counts, a.type, a.op);
    case REDUCE_SCATTER_BLOCK:
        return CALL(Reduce_scatter_block, reduce_scatter_block, in, out, a.count, a.type, a.op);
    case SCAN:
        return CALL(Scan, scan, in, out, a.count, a.type, a.op);
    default:
        return CALL(Exscan, exscan, in, out, a.count, a.type, a.op);
    }
}

static void expect_class(const char *fault, bool (*applies)(collective), call_arguments a,
                         int wanted)
{
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    for (int used = 0; used < 2;
         used++) { /* before the communicator's first collective, and after */
        for (collective which = BCAST; which < COLLECTIVES; which++)
            for (form f = 0; f <= LAST_FORM && (!applies || applies(which)); f++) {
                doing("%s in form %u of %s", fault, f, collective_name(which));
                handled = 0;
                int class, code = make_call(which, f, a);
                CHECK(handled == 1, "the handler ran %d times", handled);
                MPI_Error_class(code, &code);
                MPI_Error_class(handled_code, &class);
                /* The host rules on an operation that MPI leaves undefined, since it may allow it.
                 * After a user's handler has run, MPICH 5 returns success. */
                const bool hosts_own = wanted == MPI_ERR_OP && a.op != MPI_OP_NULL;
                CHECK(code == class || (hosts_own && code == MPI_SUCCESS),
                      "the handler saw class %d and the caller %d", class, code);
                /* Open MPI finds first that no operation applies to a null type. */
                CHECK(class == wanted || (wanted == MPI_ERR_TYPE && class == MPI_ERR_OP &&
                                          collective_reduces(which)),
                      "the class is %d, not %d", class, wanted);
            }
        exercise(comm, 3);
    }
    MPI_Comm_free(&comm);
}

static void invalid_root(void)
{
    expect_class("a root too high", collective_has_root,
                 (call_arguments){size, 1, MPI_INT, MPI_SUM}, MPI_ERR_ROOT);
    expect_class("a negative root", collective_has_root, (call_arguments){-77, 1, MPI_INT, MPI_SUM},
                 MPI_ERR_ROOT);
    expect_class("MPI_ROOT in one group", collective_has_root,
                 (call_arguments){MPI_ROOT, 1, MPI_INT, MPI_SUM}, MPI_ERR_ROOT);
}

static void invalid_count(void)
{
    expect_class("a negative count", NULL, (call_arguments){0, -1, MPI_INT, MPI_SUM},
                 MPI_ERR_COUNT);
}

static void invalid_type(void)
{
    expect_class("a null type", NULL, (call_arguments){0, 1, MPI_DATATYPE_NULL, MPI_SUM},
                 MPI_ERR_TYPE);
}

static void invalid_operation(void)
{
    expect_class("a null operation", collective_reduces,
                 (call_arguments){0, 1, MPI_INT, MPI_OP_NULL}, MPI_ERR_OP);
    expect_class("a bitwise operation on floats", collective_reduces,
                 (call_arguments){0, 1, MPI_FLOAT, MPI_BAND}, MPI_ERR_OP);
    expect_class("MPI_MINLOC on ints", collective_reduces,
                 (call_arguments){0, 1, MPI_INT, MPI_MINLOC}, MPI_ERR_OP);
}

/* Only the receiver can see this mistake. The longer block needs a pipe on the node path. */
static void block_too_long(void)
{
    enum { LONGEST = 100000 };
    static int sent[LONGEST];
    int counts[MAX_RANKS], zeros[MAX_RANKS] = {0}, ones[MAX_RANKS], places[MAX_RANKS];
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    sent[0] = rank;
    for (int length = 2; length <= LONGEST; length += LONGEST - 2) {
        int received[2 * MAX_RANKS], class;
        for (int peer = 0; peer < size; peer++) {
            counts[peer] = rank == 1 && peer == 0 ? length : 1;
            ones[peer] = 1;
            places[peer] = 2 * peer;
            received[places[peer] + 1] = -1;
        }
        MPI_Error_class(
            MPI_Alltoallv(sent, counts, zeros, MPI_INT, received, ones, places, MPI_INT, comm),
            &class);
        CHECK(class == (rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE), "the class is %d", class);
        for (int peer = 0; peer < size; peer++) {
            CHECK(received[places[peer] + 1] == -1, "the block from %d overran", peer);
            CHECK(class || received[places[peer]] == peer, "the block from %d is wrong", peer);
        }
        exercise(comm, 3);
    }
    MPI_Comm_free(&comm);
}

const test_case errors[] = {
    CASE(invalid_root, 1),   CASE(invalid_count, 1),     CASE(invalid_type, 1),
    CASE(block_too_long, 2), CASE(invalid_operation, 1), {0},
};
