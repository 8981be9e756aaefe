/* sessions CASE: sums on the communicators of sessions. */
#include "support/job.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5

static MPI_Session open_session(const char *level)
{
    MPI_Session session;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", level);
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    return session;
}

/* Of all ranks but the last few, which get MPI_COMM_NULL and wait for nobody. */
static MPI_Comm make(MPI_Session session, const char *name, int left_out)
{
    MPI_Group world, group;
    MPI_Comm comm = MPI_COMM_NULL;
    int me, ranks;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &me);
    MPI_Group_size(world, &ranks);
    if (me < ranks - left_out) {
        MPI_Group_range_incl(world, 1, (int[][3]){{0, ranks - left_out - 1, 1}}, &group);
        MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Group_free(&group);
    }
    MPI_Group_free(&world);
    return comm;
}

static int size_of(MPI_Comm comm)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    return ranks;
}

static void sum_both_ways(MPI_Comm comm)
{
    int one = 1, sum = 0;
    MPI_Request request;
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == size_of(comm) * size_of(comm), "the sum is %d", sum);
}

static void sum_and_free(MPI_Comm comm)
{
    if (comm == MPI_COMM_NULL)
        return;
    sum_both_ways(comm);
    MPI_Comm_free(&comm);
}

/* `meanwhile` may be NULL. */
static void sum_persistently(MPI_Comm comm, int (*meanwhile)(void))
{
    MPI_Request request;
    int part = 0, sum;
    MPI_Allreduce_init(&part, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
    if (meanwhile)
        meanwhile();
    for (part = 1; part <= 2; part++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(sum == part * size_of(comm), "the persistent sum is %d", sum);
    }
    MPI_Request_free(&request);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature */
static void add(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    *(int *)right += *(const int *)left;
}

static void scan_by_function(MPI_Comm comm)
{
    MPI_Op op = user_op(add, true);
    int me, sum;
    MPI_Comm_rank(comm, &me);
    for (int i = 0; i < 2; i++) { /* the second may take the fast path */
        MPI_Scan(&(int){1}, &sum, 1, MPI_INT, op, comm);
        CHECK(sum == me + 1, "the prefix sum is %d", sum);
    }
    MPI_Op_free(&op);
}

/* MPICH needs all ranks for its first communicator of more than one. */
#ifdef OPEN_MPI
enum { LEFT_OUT_AT_FIRST = 1 };
#else
enum { LEFT_OUT_AT_FIRST = 2 };
#endif

/* On three ranks. One starts a call before Tutti starts, and the others after. The session that
 * started Tutti is the first to end. */
static void alone(void)
{
    MPI_Session first = open_session("MPI_THREAD_SINGLE");
    MPI_Session second = open_session("MPI_THREAD_SINGLE");
    MPI_Comm early = make(second, "early", LEFT_OUT_AT_FIRST), derived;
    MPI_Request request = MPI_REQUEST_NULL;
    int me = NOBODY;
    if (early != MPI_COMM_NULL)
        MPI_Comm_rank(early, &me);
    if (me == 0)
        MPI_Ibarrier(early, &request);
    sum_and_free(make(first, "whole", 0));
    if (me > 0)
        MPI_Ibarrier(early, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Session_finalize(&first);
    sum_and_free(early);
    sum_and_free(make(second, "part", 1));
    MPI_Comm whole = make(second, "whole", 0);
    MPI_Comm_split(whole, me == 0, 0, &derived);
    sum_and_free(derived);
    scan_by_function(whole);
    sum_persistently(whole, NULL);
    sum_and_free(whole);
    MPI_Session_finalize(&second);
}

static void once(const char *name, int left_out)
{
    MPI_Session session = open_session("MPI_THREAD_SINGLE");
    sum_and_free(make(session, name, left_out));
    MPI_Session_finalize(&session);
}

/* The root has ended its session before the other rank makes its call. */
static void leave_early(const char *sign)
{
    MPI_Session session = open_session("MPI_THREAD_SINGLE");
    MPI_Comm comm = make(session, "whole", 0);
    int me, word;
    MPI_Comm_rank(comm, &me);
    while (me > 0 && access(sign, F_OK))
        usleep(1000);
    word = me ? 0 : 42;
    MPI_Bcast(&word, 1, MPI_INT, 0, comm);
    CHECK(word == 42, "the word is %d", word);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    if (me == 0)
        fclose(fopen(sign, "w"));
}

typedef struct {
    const char *name;
    MPI_Session session;
} errand;

static void *run_errand(void *argument)
{
    const errand *const e = argument;
    MPI_Comm comm = make(e->session, e->name, 0);
    for (int i = 0; i < 100; i++)
        sum_both_ways(comm);
    sum_and_free(comm);
    return NULL;
}

static void threads(void)
{
    errand first = {"first", open_session("MPI_THREAD_MULTIPLE")};
    errand second = {"second", open_session("MPI_THREAD_MULTIPLE")};
    pthread_t other;
    pthread_create(&other, NULL, run_errand, &second);
    run_errand(&first);
    pthread_join(other, NULL);
    MPI_Session_finalize(&first.session);
    MPI_Session_finalize(&second.session);
}

/* `order` says when the session opens, or that MPI_Init follows its communicator. */
static void beside_init(const char *order)
{
    const bool is_later = !strcmp(order, "init_later"), is_after = !strcmp(order, "after");
    if (is_after)
        MPI_Init(NULL, NULL);
    MPI_Session session = open_session("MPI_THREAD_SINGLE");
    if (!is_after && !is_later)
        MPI_Init(NULL, NULL);
    MPI_Comm comm = make(session, "whole", 0);
    if (is_later) {
        MPI_Init(NULL, NULL);
        sum_both_ways(MPI_COMM_WORLD);
    }
    sum_both_ways(comm);
    if (is_later || !strcmp(order, "outliving"))
        sum_persistently(comm, MPI_Finalize);
    else
        MPI_Finalize();
    sum_and_free(comm);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    const char *const name = argc > 1 ? argv[1] : "alone";
    if (!strcmp(name, "alone")) {
        alone();
    } else if (!strcmp(name, "some")) {
        once("part", LEFT_OUT_AT_FIRST);
    } else if (!strcmp(name, "twice")) {
        once("first", 0);
        once("second", 0);
    } else if (!strcmp(name, "early")) {
        leave_early(argv[2]);
    } else if (!strcmp(name, "threads")) {
        threads();
    } else {
        beside_init(name);
    }
    return EXIT_SUCCESS;
}

#else

int main(void)
{
    return 77; /* skipped */
}

#endif
