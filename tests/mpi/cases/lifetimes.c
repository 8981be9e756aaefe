/* Handles freed early, bounded memory, threads, and the end of the job. */
#include "cases/cases.h"

#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void add_nothing(void *in, void *inout, int *n, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)n, (void)type;
}

/* Decoys made straight after the frees are likely to reuse the freed handles and memory. */
static void type_and_op_freed_early(void)
{
    EACH_LENGTH(n)
    {
        int *mine = fill(blank_ints(2 * n), 2, rank, 0, n), *sums = blank_ints(2 * n);
        int *copy = fill(blank_ints(2 * n), 2, rank, 0, n);
        MPI_Datatype type = describe(SPACED, n).type;
        MPI_Op op = user_op(add_spaced_ints, true);
        MPI_Request requests[2];
        usleep(rank == size - 1 ? 10000 : 0);
        MPI_Iallreduce(mine, sums, n, type, op, WORLD, &requests[0]);
        MPI_Ibcast(copy, n, type, size - 1, WORLD, &requests[1]);
        MPI_Type_free(&type);
        MPI_Op_free(&op);
        type = int_run(7);
        op = user_op(add_nothing, true);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        expect_sum("iallreduce", sums, 2, 0, size, 0, n);
        expect("ibcast", copy, 2, size - 1, 0, n);
        MPI_Type_free(&type);
        MPI_Op_free(&op);
    }
}

static void comm_freed_early(void)
{
    EACH_LENGTH(n)
    {
        int *got = blank_ints(n);
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Barrier(comm);
        usleep(rank == size - 1 ? 10000 : 0);
        MPI_Iallreduce(my_ints(n), got, n, MPI_INT, MPI_SUM, comm, &request);
        MPI_Comm_free(&comm);
        MPI_Comm_split(WORLD, 0, -rank, &comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_sum("iallreduce", got, 1, 0, size, 0, n);
        MPI_Comm_free(&comm);
    }
}

static int exercise_on_delete(MPI_Comm comm, int key, void *attribute, void *extra)
{
    (void)key, (void)attribute, (void)extra;
    exercise(comm, 3);
    return MPI_SUCCESS;
}

/* The callback's call may be the communicator's first. Its successor is likely to get the same
 * handle, and has the ranks in the other order. */
static void inside_comm_free(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, exercise_on_delete, &key, NULL);
    for (int way = 0; way < 8; way++) {
        MPI_Comm comm;
        MPI_Request request;
        if (way & 1) {
            MPI_Comm_dup(WORLD, &comm);
        } else {
            MPI_Comm_idup(WORLD, &comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Comm_set_attr(comm, key, NULL);
        if (way & 2)
            exercise(comm, 3);
        (way & 4 ? MPI_Comm_disconnect : MPI_Comm_free)(&comm);

        int first = rank;
        MPI_Comm_split(WORLD, 0, -rank, &comm);
        MPI_Bcast(&first, 1, MPI_INT, 0, comm);
        CHECK(first == size - 1, "rank %d was taken for the first", first);
        MPI_Comm_free(&comm);
    }
    MPI_Comm_free_keyval(&key);
}

static int open_files(void)
{
    int n = 0;
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory, "cannot read /proc/self/fd");
    while (directory && readdir(directory))
        n++;
    if (directory)
        closedir(directory);
    return n;
}

/* Beyond the standard: senders must be held back, not buffered without limit. The receivers start
 * late but keep MPI polling, as a program busy with other messages would. Run it alone
 * for an honest figure, since pools grown by earlier cases can hide the growth. */
static void run_ahead(int reducing)
{
    enum { N = 64, LIMIT_KIB = 16 << 10 };
    int calls = 100000, data[N], sums[N], seen;
    exercise(WORLD, N);
    long before = memory_kib("VmRSS"), growth = 0;
    if (reducing ? rank == 0 : rank != 0)
        for (double end = MPI_Wtime() + 0.5; MPI_Wtime() < end;)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &seen, MPI_STATUS_IGNORE);
    for (int k = 0; k < calls; k++) {
        fill(data, 1, rank, k, N);
        if (reducing)
            MPI_Reduce(data, sums, N, MPI_INT, MPI_SUM, 0, WORLD);
        else
            MPI_Bcast(data, N, MPI_INT, 0, WORLD);
        if (!reducing)
            expect("bcast", data, 1, 0, k, N);
        else if (rank == 0)
            expect_sum("reduce", sums, 1, 0, size, k, N);
        long now = k % 1000 ? 0 : memory_kib("VmRSS") - before;
        growth = now > growth ? now : growth;
    }
    check_growth(growth, LIMIT_KIB);
}

static void run_ahead_bcast(void)
{
    run_ahead(0);
}
static void run_ahead_reduce(void)
{
    run_ahead(1);
}

/* Beyond the standard: after a warm-up, memory and descriptors stay flat. Each communicator is used
 * several times because some libraries set up shared memory only after the first few calls. */
static void comm_churn(void)
{
    enum { LIMIT_KIB = 1 << 10 };
    int cycles = 1000, files = 0;
    long memory = 0;
    for (int cycle = 0; cycle < cycles; cycle++) {
        MPI_Comm comm;
        if (cycle % 2)
            MPI_Comm_dup(WORLD, &comm);
        else
            MPI_Comm_split(WORLD, 0, rank, &comm);
        for (int use = 0; use < (cycle % 10 ? 1 : 8); use++)
            exercise(comm, 3);
        MPI_Comm_free(&comm);
        release_buffers();
        if (cycle == cycles / 5) {
            memory = memory_kib("VmRSS");
            files = open_files();
        }
    }
    check_growth(memory_kib("VmRSS") - memory, LIMIT_KIB);
    CHECK(open_files() <= files, "descriptors grew from %d to %d", files, open_files());
}

typedef struct {
    pthread_t id;
    MPI_Comm comm;
    int salt;
} thread_job;

static void *work(void *argument)
{
    enum { N = 3000 };
    thread_job *worker = argument;
    int mine[N], got[N];
    for (int k = 0; k < 100; k++) {
        int n = k % 4 ? 1 + k % 50 : N, from = worker->salt + k;
        MPI_Request request;
        MPI_Allreduce(fill(mine, 1, rank, from, n), got, n, MPI_INT, MPI_SUM, worker->comm);
        expect_sum("allreduce", got, 1, 0, size, from, n);
        MPI_Ibcast(mine, n, MPI_INT, k % size, worker->comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect("ibcast", mine, 1, k % size, from, n);
    }
    return NULL;
}

/* Ranks start their threads in different orders, so a lock held across a collective deadlocks. */
static void threads(void)
{
    thread_job workers[3];
    CHECK(has_threads, "this case needs the option --threads");
    for (int t = 0; t < COUNT(workers); t++) {
        workers[t].salt = 10000 * t;
        MPI_Comm_dup(WORLD, &workers[t].comm);
        MPI_Barrier(workers[t].comm);
    }
    for (int t = 0; t < COUNT(workers); t++) {
        thread_job *worker = &workers[(t + rank) % COUNT(workers)];
        if (pthread_create(&worker->id, NULL, work, worker))
            fail("cannot start a thread");
        usleep(2000);
    }
    for (int t = 0; t < COUNT(workers); t++) {
        pthread_join(workers[t].id, NULL);
        MPI_Comm_free(&workers[t].comm);
    }
}

/* main.c runs this from an attribute-delete callback on MPI_COMM_SELF. */
void inside_finalize(void)
{
    MPI_Comm comm;
    MPI_Request request;
    EACH_LENGTH(n)
    exercise(WORLD, n);
    MPI_Comm_dup(WORLD, &comm);
    exercise(comm, 3);
    MPI_Ibarrier(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

enum { CHILDREN = 200 };

static void like_children(void)
{
    for (int i = 0; i < CHILDREN; i++) {
        MPI_Comm comm;
        MPI_Comm_split(WORLD, 0, rank, &comm);
        exercise(comm, 3);
        MPI_Comm_free(&comm);
    }
}

static int colour_of(int member, int kind)
{
    return (int[]){0, 0, member % 2, member ? 0 : MPI_UNDEFINED, member == size - 1}[kind];
}

/* Groups come again after any number of others, to which only some of their ranks belong. */
static void unlike_children(void)
{
    unsigned seed = 1;
    for (int i = 0; i < CHILDREN; i++) {
        const int kind = rand_r(&seed) % 5;
        MPI_Comm comm;
        MPI_Comm_split(WORLD, colour_of(rank, kind), kind == 1 && rank == 1 ? -1 : rank, &comm);
        if (comm == MPI_COMM_NULL)
            continue;
        int sum = i << rank, expected = 0;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        for (int other = 0; other < size; other++)
            expected += colour_of(other, kind) == colour_of(rank, kind) ? i << other : 0;
        CHECK(sum == expected, "child %d has the sum %d, not %d", i, sum, expected);
        MPI_Comm_free(&comm);
    }
}

const test_case lifetimes[] = {
    CASE(type_and_op_freed_early, 1),
    CASE(comm_freed_early, 1),
    CASE(inside_comm_free, 1),
    CASE(comm_churn, 1),
    CASE(like_children, 2),
    CASE(unlike_children, 2),
    CASE(run_ahead_bcast, 2),
    CASE(run_ahead_reduce, 2),
    CASE(threads, 1),
    {0},
};
