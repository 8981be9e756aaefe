/* An erroneous call, made by all ranks alike, gives its class through the communicator's handler
 * and leaves the communicator fit for use. */
#include "cases/calls.h"

typedef struct {
    int root, count;
    MPI_Datatype type;
    MPI_Op op;
} call_arguments;

static MPI_Comm comm;
static int handled, handled_code;

static void note_error(MPI_Comm *where, int *code, ...)
{
    CHECK(*where == comm, "the error was raised on another communicator");
    handled++;
    handled_code = *code;
}

static int make_call(collective which, form f, call_arguments a)
{
    static int in[2 * MAX_RANKS], out[2 * MAX_RANKS];
    test_call c = {.which = which, .form = f, .comm = comm, .root = a.root, .op = a.op};
    for (int k = 0; k < size; k++) {
        c.send.counts[k] = a.count;
        c.send.places[k] = k;
        c.send.offsets[k] = k * (int)sizeof(int);
        c.send.types[k] = a.type;
    }
    c.receive = c.send;
    c.send.buffer = (char *)in;
    c.receive.buffer = (char *)out;
    return issue_call(&c);
}

static void expect_class(const char *fault, bool (*applies)(collective), call_arguments a,
                         int wanted)
{
    comm = handled_by(note_error);
    for (int used = 0; used < 2;
         used++) { /* before the communicator's first collective, and after */
        for (collective which = BCAST; which < GLOBAL_COLLECTIVES; which++)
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
