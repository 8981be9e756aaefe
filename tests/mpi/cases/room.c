/* Receivers that name more room than is sent, or less. */
#include "cases/calls.h"

#include <unistd.h>

enum {
    POINT_TO_POINT = 1 << GATHERV | 1 << ALLTOALLV | 1 << ALLTOALLW,
    ONE_SENDER = 1 << BCAST | SCATTERS,
};

typedef struct {
    element_kind element;
    int sent, room;
} fit;

/* On the same side of each change of protocol, and on opposite sides. */
static const fit roomy[] = {
    {BYTES, 1, 2},         {BYTES, 6, 256},     {SPACED_INTS, 3, 40},
    {BYTES, 100, 4096},    {INTS, 1088, 1142},  {SPACED_INTS, 1000, 9000},
    {BYTES, 40000, 65536}, {INTS, 100, 100000}, {INTS, 40003, 50000},
};

static test_call roomy_call(collective which, form f, fit size_of, bool senders_differ)
{
    test_call c = plain_call(which, f, size_of.element, size_of.sent);
    const bool rooms_differ = !(ALLGATHERS >> which & 1) || (which == ALLGATHERV && size == 2);
    for (int who = 0; who < size; who++) {
        /* The rooms run from an exact fit to the whole. */
        const int spare = size_of.room - size_of.sent, step = (who + size_of.sent) % size;
        c.room[who] = size_of.room - (rooms_differ && step % 3 ? spare / (3 - step % 3) : 0);
        c.room[who] = GATHERS >> which & 1 ? size_of.room : c.room[who];
        c.sent[who] = senders_differ ? 1 + (size_of.sent - 1) * step / (size - 1) : size_of.sent;
    }
    if (size == 2 && ONE_SENDER >> which & 1)
        c.room[!c.root] = size_of.room;
    return c;
}

/* Between nodes, a rank that passes on others' blocks knows only its own length. */
static bool is_served(collective which, form f, bool senders_differ)
{
    if (on_one_node() || (ONE_SENDER | POINT_TO_POINT) >> which & 1)
        return true;
    if (!senders_differ)
        return true;
    if (ALLGATHERS >> which & 1 || which == ALLTOALL)
        return true;
#ifdef OPEN_MPI
    return which == GATHER && (size <= 7 || f != BLOCKING);
#else
    (void)f;
    return which == GATHER && size <= 3;
#endif
}

static void try_roomy(unsigned set, const fit *fits, int count, bool senders_differ)
{
    EACH_CALL(set, which, f)
    for (int k = 0; k < count && is_served(which, f, senders_differ); k++) {
        test_call c = roomy_call(which, f, fits[k], senders_differ);
        try_call(&c);
    }
}

static void spare_room(void)
{
    try_roomy(MOVING, roomy, COUNT(roomy), false);
}

/* As when names are gathered into equal slots. */
static void senders_differ(void)
{
    try_roomy(MOVING & ~ONE_SENDER, roomy + 1, COUNT(roomy) - 1, true);
}

/* Correct calls come between, since each call is chosen by the one before. */
static void room_for_empty_blocks(void)
{
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
    const bool host_serves = true;
#else
    const bool host_serves = false;
#endif
    for (int turn = 0; turn < 24 && (host_serves || on_one_node()); turn++) {
        test_call c = plain_call(ALLTOALLV, BLOCKING, INTS, turn < 12 ? 3 : 20000);
        for (int who = 0; who < size && turn % 6 > 2; who++)
            c.sent[who] = (who + turn) % 3 ? 0 : c.sent[who];
        try_call(&c);
    }
}

static void megabytes_of_room(void)
{
    static const fit fits[] = {{BYTES, 5, 2 * MiB}, {INTS, 300001, 600000}};
    try_roomy(MOVING, fits, COUNT(fits), false);
}

/* Where spare room is not served, a call that succeeds has the right data. */
static void success_means_right_data(void)
{
    EACH_CALL(MOVING, which, f)
    for (int differ = 0; differ < 2; differ++)
        for (int k = 1; k < COUNT(roomy); k += 3) {
            test_call c = roomy_call(which, f, roomy[k], differ);
            if (is_served(which, f, differ))
                continue;
            MPI_Comm_dup(WORLD, &c.comm);
            MPI_Comm_set_errhandler(c.comm, MPI_ERRORS_RETURN);
            prepare_call(&c);
            check_call(&c, complete_call(&c) != MPI_SUCCESS);
            free_call(&c);
            MPI_Comm_free(&c.comm);
        }
}

static MPI_Comm comm;
static int handled;

/* MPI_COMM_WORLD's handler ends the job. */
static void count_error(MPI_Comm *where, int *code, ...)
{
    CHECK(*where == comm, "class %d was raised on another communicator", class_of(*code));
    handled++;
}

static bool overflows(const test_call *c)
{
    bool found = false;
    for (int who = 0; who < size && call_receives(c); who++)
        found |= c->sent[ONE_SENDER >> c->which & 1 ? c->root : who] > c->room[rank];
    return found;
}

static void expect_outcome(test_call *c, int code)
{
    const bool fails = overflows(c);
    CHECK(class_of(code) == (fails ? MPI_ERR_TRUNCATE : MPI_SUCCESS), "the class is %d",
          class_of(code));
    CHECK(handled == fails, "the handler ran %d times", handled);
    handled = 0;
    check_call(c, fails);
    free_call(c);
}

static void try_tight(unsigned set, bool one_sender)
{
    static const fit tight[] = {
        {BYTES, 3, 2}, {SPACED_INTS, 1142, 1088}, {INTS, 40003, 2}, {INTS, 50000, 40003}};
    comm = handled_by(count_error);
    EACH_CALL(set, which, f)
    for (int k = 0; k < (overruns_long_messages() ? 2 : COUNT(tight)); k++) {
        test_call c =
            plain_call(which, f, tight[k].element, one_sender ? tight[k].room : tight[k].sent);
        const int other = (c.root + 1 + k % (size - 1)) % size;
        for (int who = 0; who < size; who++)
            if (one_sender && who == other)
                c.sent[who] = tight[k].sent;
            else if (who == other || (GATHERS | ALLGATHERS) >> which & 1)
                c.room[who] = tight[k].room;
        c.comm = comm;
        prepare_call(&c);
        expect_outcome(&c, complete_call(&c));
    }
    exercise(comm, 3);
    MPI_Comm_free(&comm);
}

static void too_little_room(void)
{
    try_tight(MOVING, false);
}

static void one_sends_too_much(void)
{
    try_tight(on_one_node() ? MOVING & ~ONE_SENDER : POINT_TO_POINT, true);
}

enum { WAIT, TEST, WAITANY, TESTANY, WAITALL, TESTALL, WAITSOME, TESTSOME, WAYS };

/* Returns the request's own error. */
static int complete_by(int way, MPI_Request *request)
{
    MPI_Status status = {0};
    int code = MPI_SUCCESS, index;
    for (int done = 0; !done && !code;) {
        done = 1;
        code = way == WAIT       ? MPI_Wait(request, &status)
               : way == TEST     ? MPI_Test(request, &done, &status)
               : way == WAITANY  ? MPI_Waitany(1, request, &index, &status)
               : way == TESTANY  ? MPI_Testany(1, request, &index, &done, &status)
               : way == WAITALL  ? MPI_Waitall(1, request, &status)
               : way == TESTALL  ? MPI_Testall(1, request, &done, &status)
               : way == WAITSOME ? MPI_Waitsome(1, request, &done, &index, &status)
                                 : MPI_Testsome(1, request, &done, &index, &status);
    }
    if (way < WAITALL || !code)
        return code;
    CHECK(class_of(code) == MPI_ERR_IN_STATUS, "way %d gave class %d", way, class_of(code));
    return status.MPI_ERROR;
}

/* The block comes before the root starts, or after. */
static void each_completion_tells(void)
{
    comm = handled_by(count_error);
    for (form f = NONBLOCKING; f < FORMS; f++)
        for (int turn = 0; turn < 4 * WAYS; turn++) {
            test_call c =
                plain_call(GATHERV, f, INTS, turn & 1 && !overruns_long_messages() ? 40000 : 4);
            c.sent[(c.root + 1) % size] *= 2;
            c.comm = comm;
            prepare_call(&c);
            usleep((rank == c.root) == (turn >> 1 & 1) ? 2000 : 0);
            CHECK(start_call(&c) == MPI_SUCCESS, "the start raised the error");
            expect_outcome(&c, complete_by(turn / 4, &c.request));
        }
    MPI_Comm_free(&comm);
}

const test_case room[] = {
    CASE(spare_room, 2),         CASE(senders_differ, 2),           CASE(room_for_empty_blocks, 2),
    CASE(megabytes_of_room, 2),  CASE(success_means_right_data, 2), CASE(too_little_room, 2),
    CASE(one_sends_too_much, 2), CASE(each_completion_tells, 2),    {0},
};
