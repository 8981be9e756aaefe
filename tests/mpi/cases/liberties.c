/* What programs do with buffers, operations and their process, since the hosts let it pass. */
#include "cases/calls.h"

#include <fenv.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* Ints in a block: within a flag's line, eager, and past one message on a node. */
static const int block_lengths[] = {1, 7, 1500, 40003};

/* Each length meets each kind of overlap in one form or another. */
static void overlapping_buffers(void)
{
    enum { SHIFTS = 6 };
    int turn = 0;
    EACH_CALL((MOVING | REDUCING) & ~(1U << BCAST), which, f)
    for (int k = 0; k < COUNT(block_lengths); k++, turn++)
        for (int i = 0, n = block_lengths[k]; i < SHIFTS; i++) {
            if (n > 1000 && i % 3 != (int)f)
                continue;
            test_call c = plain_call(which, f, (turn / 4 + k + i) % 3 ? INTS : SPACED_INTS, n);
            const int block = c.element == INTS ? n : 2 * n;
            /* The same address, the rank's own slot of either buffer, and partial overlaps. */
            const int shifts[SHIFTS] = {0, rank * block, -rank * block, 1, -2, block / 4 * 2};
            c.overlaps = i < SHIFTS - 1 || rank % 2;
            c.shift = shifts[i];
            try_call(&c);
        }
}

/* Between nodes, every length has its own algorithm. */
static void allgather_from_first_slot(void)
{
    for (int n = 1; n < 100000; n *= 2) {
        test_call c = plain_call(ALLGATHER, BLOCKING, INTS, n);
        c.overlaps = true;
        try_call(&c);
    }
}

static int whole;
static bool may_get_more;

static void add_whole_vectors(void *in, void *inout, int *n, MPI_Datatype *type)
{
    CHECK(may_get_more ? *n % whole == 0 : *n == whole, "the operation got %d of %d ints", *n,
          whole);
    add_lone_ints(in, inout, n, type);
}

/* An operation that merges sorted lists, say, cannot work on slices. */
static void operation_gets_whole_vector(void)
{
    static const int ns[] = {5, 6000, 150001};
    EACH_CALL(REDUCING, which, f)
    for (int k = 0; k < COUNT(ns); k++) {
        may_get_more = SHARED_OUT >> which & 1;
        whole = may_get_more ? ns[k] / 4 : ns[k];
        test_call c = plain_call(which, f, INTS, whole);
        c.function = add_whole_vectors;
        c.in_place = (k + f) % 2;
        try_call(&c);
    }
}

typedef struct {
    double sum, most, least;
} summary;

static void merge(void *in, void *inout, int *bytes, MPI_Datatype *type)
{
    (void)type;
    const summary *a = in;
    summary *b = inout;
    for (size_t i = 0; i < *bytes / sizeof *a; i++)
        b[i] = (summary){a[i].sum + b[i].sum, a[i].most > b[i].most ? a[i].most : b[i].most,
                         a[i].least < b[i].least ? a[i].least : b[i].least};
}

static void structures_reduced_as_bytes(void)
{
    MPI_Op op = user_op(merge, true);
    for (int n = 3; n <= 300000; n *= 10) {
        summary *const mine = scratch(n * sizeof *mine), *const all = scratch(n * sizeof *all);
        for (int i = 0; i < n; i++)
            mine[i] = (summary){i, rank, rank};
        MPI_Allreduce(mine, all, n * (int)sizeof *mine, MPI_BYTE, op, WORLD);
        for (int i = 0; i < n; i++)
            CHECK(all[i].sum == i * size && all[i].most == size - 1 && !all[i].least,
                  "summary %d of %d is wrong", i, n);
    }
    MPI_Op_free(&op);
}

/* Where two algorithms cost the same, a rounding error must not decide between them. */
static void rounding_modes_differ(void)
{
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    static const int ns[] = {1, 3, 17, 33, 100, 1025};
    const int mode = modes[rank % COUNT(modes)];
    MPI_Comm comm;
    fesetround(mode);
    MPI_Comm_dup(WORLD, &comm);
    EACH_CALL(ALL_CALLS, which, f)
    for (int k = 0; k < COUNT(ns); k++) {
        test_call c = plain_call(which, f, INTS, ns[k]);
        c.comm = comm;
        try_call(&c);
        CHECK(fegetround() == mode, "the call changed the rounding mode");
    }
    MPI_Comm_free(&comm);
    fesetround(FE_TONEAREST);
}

static void nothing_of_no_type(void)
{
    EACH_CALL(MOVING | REDUCING, which, f)
    {
        test_call c = plain_call(which, f, INTS, 0);
        prepare_call(&c);
        for (int who = 0; who < size; who++)
            c.send.types[who] = c.receive.types[who] = MPI_DATATYPE_NULL;
        CHECK(complete_call(&c) == MPI_SUCCESS, "the call was refused");
        check_call(&c, false);
        free_call(&c);
    }
    /* Only the first rank has something to send. */
    EACH_CALL(1 << ALLTOALLW, which, f)
    {
        test_call c = plain_call(which, f, INTS, 5);
        for (int who = 1; who < size; who++)
            c.sent[who] = 0;
        prepare_call(&c);
        for (int who = 0; who < size; who++) {
            c.send.types[who] = rank ? MPI_DATATYPE_NULL : MPI_INT;
            c.receive.types[who] = who ? MPI_DATATYPE_NULL : MPI_INT;
            c.receive.counts[who] = c.sent[who];
        }
        CHECK(complete_call(&c) == MPI_SUCCESS, "the call was refused");
        check_call(&c, false);
        free_call(&c);
    }
}

static char *guarded;
static size_t guarded_bytes, page;

static void open_page(int number, siginfo_t *fault, void *context)
{
    (void)context;
    char *const at = fault->si_addr;
    CHECK(at >= guarded && at < guarded + guarded_bytes, "signal %d at %p", number, (void *)at);
    mprotect(at - (uintptr_t)at % page, page, PROT_READ | PROT_WRITE);
}

/* Guards the whole pages of a buffer, or one in its middle, where a copy stops half done. */
static void guard(const call_side *s, bool all, int protection)
{
    guarded = s->buffer + (all ? 0 : s->bytes / 2);
    guarded += -(uintptr_t)guarded % page;
    const ptrdiff_t left = s->buffer + s->bytes - guarded;
    guarded_bytes = left < (ptrdiff_t)page ? 0 : all ? left / page * page : page;
    CHECK(!mprotect(guarded, guarded_bytes, protection), "cannot guard pages");
}

/* A garbage collector or a checkpointer opens each page on first touch, which the kernel's copies
 * do not signal. One refusal may end a communicator's use of those, so each call has a new one. */
static void guarded_pages(void)
{
    enum { ALL_SENT, ALL_RECEIVED, ONE_SENT, ONE_RECEIVED, ONE_IN_PLACE, WAYS };
    struct sigaction before;
    page = (size_t)getpagesize();
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO},
              &before);
    EACH_CALL(MOVING | REDUCING, which, f)
    for (int way = 0; way < (REDUCING >> which & 1 ? WAYS : ONE_IN_PLACE); way++) {
        const bool sent = way == ALL_SENT || way == ONE_SENT;
        if (f != BLOCKING && way < ONE_IN_PLACE && (way < ONE_SENT) != (f == NONBLOCKING))
            continue;
        test_call c = plain_call(which, f, INTS, (which <= ALLREDUCE ? 200000 : 50000) + way);
        c.in_place = way == ONE_IN_PLACE;
        MPI_Comm_dup(WORLD, &c.comm);
        prepare_call(&c);
        guard(sent ? &c.send : &c.receive, way < ONE_SENT, sent ? PROT_NONE : PROT_READ);
        CHECK(complete_call(&c) == MPI_SUCCESS, "the call failed");
        mprotect(guarded, guarded_bytes, PROT_READ | PROT_WRITE);
        check_call(&c, false);
        free_call(&c);
        MPI_Comm_free(&c.comm);
    }
    sigaction(SIGSEGV, &before, NULL);
}

/* Programs and tools keep tables keyed by the handle, also of calls that end as they start. */
static void distinct_handles(void)
{
    enum { EACH = 4, ALONE = 2, CALLS = EACH * GLOBAL_COLLECTIVES };
    test_call *const calls = scratch(CALLS * sizeof *calls);
    MPI_Request requests[CALLS + ALONE];
    for (int i = 0; i < CALLS; i++) {
        calls[i] = plain_call(i / EACH, NONBLOCKING, INTS, i % 2);
        prepare_call(&calls[i]);
        start_call(&calls[i]);
        requests[i] = calls[i].request;
        calls[i].request = MPI_REQUEST_NULL;
    }
    for (int i = CALLS; i < COUNT(requests); i++)
        MPI_Ibarrier(MPI_COMM_SELF, &requests[i]);
    for (int i = 0; i < COUNT(requests); i++)
        for (int k = 0; k < i; k++)
            CHECK(requests[k] != requests[i], "requests %d and %d have one handle", k, i);
    MPI_Waitall(COUNT(requests), requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < CALLS; i++) {
        check_call(&calls[i], false);
        free_call(&calls[i]);
    }
}

/* Ten times each, short and long, for the report to count. */
static void same_calls_again(void)
{
    for (collective which = 0; which < GLOBAL_COLLECTIVES; which++)
        for (int turn = 0; turn < 20; turn++) {
            test_call c = plain_call(which, BLOCKING, INTS, turn < 10 ? 2 : 3000);
            c.root = 0;
            try_call(&c);
        }
}

/* At first the ranks take different ways, by their types. Calls with data come between. */
static void nothing_to_move(void)
{
    MPI_Datatype hollow = committed(int_run(0));
    int word = 1, sum = 0;
    for (int turn = 0; turn < 10; turn++) {
        MPI_Request request;
        MPI_Bcast(&word, rank && !turn, rank && !turn ? hollow : MPI_INT, 0, WORLD);
        MPI_Alltoall(&word, 0, MPI_INT, &sum, 0, MPI_INT, WORLD);
        MPI_Allreduce(&word, &sum, 0, MPI_INT, MPI_SUM, WORLD);
        MPI_Iallreduce(&word, &sum, 0, turn < rank ? MPI_DATATYPE_NULL : MPI_INT, MPI_SUM, WORLD,
                       &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (turn % 5)
            continue;
        MPI_Iallreduce(&word, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(sum == size, "the sum is %d", sum);
    }
    MPI_Type_free(&hollow);
}

const test_case liberties[] = {
    CASE(overlapping_buffers, 1),
    CASE(allgather_from_first_slot, 2),
    CASE(operation_gets_whole_vector, 2),
    CASE(structures_reduced_as_bytes, 2),
    CASE(rounding_modes_differ, 2),
    CASE(nothing_of_no_type, 1),
    CASE(guarded_pages, 2),
    CASE(nothing_to_move, 2),
    CASE(distinct_handles, 1),
    CASE(same_calls_again, 1),
    {0},
};
