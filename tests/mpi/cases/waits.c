/* Calls that do not wait for other ranks, and waits in which a collective must go on. */
#include "cases/calls.h"

#include <unistd.h>

enum { LONG_BLOCK = 100000 };

/* Brackets some calls. The late ranks enter them only once every early rank has left them. */
static void hold_back(bool root_is_early, bool done)
{
    if (((rank == 0) == root_is_early) != done)
        return;
    for (int peer = rank ? 0 : 1; peer < (rank ? 1 : size); peer++)
        if (done)
            MPI_Send(NULL, 0, MPI_INT, peer, 0, WORLD);
        else
            MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

static void inits_do_not_wait(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (collective which = 0; which < GLOBAL_COLLECTIVES; which++)
        for (int turn = 0; turn < 4; turn++) {
            test_call c = plain_call(which, PERSISTENT, INTS, turn & 1 ? 20000 : 2);
            c.comm = comm;
            prepare_call(&c);
            hold_back(turn & 2, false);
            issue_call(&c);
            hold_back(turn & 2, true);
            complete_call(&c);
            check_call(&c, false);
            free_call(&c);
        }
    MPI_Comm_free(&comm);
}

static void set_info_does_not_wait(void)
{
    MPI_Comm comm;
    MPI_Info info;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    for (int root_is_early = 0; root_is_early < 2; root_is_early++) {
        hold_back(root_is_early, false);
        MPI_Comm_set_info(comm, info);
        hold_back(root_is_early, true);
        exercise(comm, 3);
    }
    MPI_Info_free(&info);
    MPI_Comm_free(&comm);
}

static void send_ahead(collective which, MPI_Comm comm, int calls)
{
    const bool root_sends = which == BCAST || which == SCATTER;
    hold_back(root_sends, false);
    for (int i = 0; i < calls; i++) {
        test_call c = plain_call(which, BLOCKING, INTS, 1 + i % 2);
        c.comm = comm;
        c.root = 0;
        c.round = i;
        prepare_call(&c);
        complete_call(&c);
        check_call(&c, false);
        free_call(&c);
    }
    hold_back(root_sends, true);
}

static void senders_run_ahead(void)
{
    static const collective one_way[] = {BCAST, SCATTER, REDUCE, GATHER};
    const int calls = on_one_node() ? 400 : 300;
    for (int k = 0; k < COUNT(one_way); k++) {
        MPI_Barrier(WORLD);
        send_ahead(one_way[k], WORLD, calls);
    }
}

/* The last rank starts both calls only once the second has ended elsewhere. */
static void later_call_ends_first(void)
{
    for (int n = 10; n <= LONG_BLOCK && on_one_node(); n *= 100) {
        test_call first = plain_call(ALLTOALL, NONBLOCKING, INTS, n),
                  later = plain_call(BCAST, NONBLOCKING, INTS, 1);
        later.root = 0;
        prepare_call(&first);
        prepare_call(&later);
        if (rank == size - 1)
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        start_call(&first);
        start_call(&later);
        MPI_Wait(&later.request, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(NULL, 0, MPI_INT, size - 1, 0, WORLD);
        MPI_Wait(&first.request, MPI_STATUS_IGNORE);
        check_call(&first, false);
        check_call(&later, false);
        free_call(&first);
        free_call(&later);
    }
}

/* One broadcast before the copy's first barrier, and two after. */
static void first_bcast_after_idup(void)
{
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    send_ahead(BCAST, copy, 1);
    MPI_Barrier(copy);
    send_ahead(BCAST, copy, 2);
    MPI_Comm_free(&copy);
}

/* Rank 0 starts a collective that needs its help, and then waits for something else. The others
 * provide that only once their collective has ended. */
static void wait_elsewhere(void (*wait)(void), void (*provide)(void))
{
    for (form f = NONBLOCKING; f < FORMS; f++)
        for (int users = 0; users < 2; users++) {
            test_call c = plain_call(users ? SCAN : ALLTOALLV, f, INTS, LONG_BLOCK);
            c.function = users ? add_lone_ints : NULL;
            prepare_call(&c);
            usleep(rank ? 5000 : 0);
            start_call(&c);
            if (rank == 0)
                wait();
            MPI_Wait(&c.request, MPI_STATUS_IGNORE);
            if (rank > 0)
                provide();
            check_call(&c, false);
            free_call(&c);
        }
}

static MPI_Win window;
static MPI_Group other_side;

static void expose_and_wait(void)
{
    MPI_Win_post(other_side, 0, window);
    MPI_Win_wait(window);
}

static void expose_and_test(void)
{
    MPI_Win_post(other_side, 0, window);
    for (int done = 0; !done;)
        MPI_Win_test(window, &done);
}

static void access_window(void)
{
    if (rank == 1) {
        MPI_Win_start(other_side, 0, window);
        MPI_Win_complete(window);
    }
}

static void fence(void)
{
    MPI_Win_fence(0, window);
}

static void with_window(void (*wait)(void), void (*provide)(void))
{
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){!rank}, &other_side);
    MPI_Win_create(blank_ints(1), sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &window);
    wait_elsewhere(wait, provide);
    MPI_Win_free(&window);
    MPI_Group_free(&other_side);
    MPI_Group_free(&world);
}

static void waits_in_window(void)
{
    with_window(expose_and_wait, access_window);
}

static void tests_a_window(void)
{
    with_window(expose_and_test, access_window);
}

static void waits_in_fence(void)
{
    with_window(fence, fence);
}

typedef enum {
    RECV,
    PROBE,
    IPROBE,
    MPROBE,
    IMPROBE,
    TEST,
    WAITSOME,
    SSEND,
    SPLIT,
    BLOCKERS
} blocker;
static blocker blocked_in;

static void split(void)
{
    MPI_Comm comm;
    MPI_Comm_split(WORLD, 0, 0, &comm);
    MPI_Comm_free(&comm);
}

static void block(void)
{
    MPI_Message message;
    MPI_Request request;
    int done = 0, index;
    if (blocked_in == SPLIT) {
        split();
    } else if (blocked_in == SSEND) {
        MPI_Ssend(NULL, 0, MPI_INT, 1, 0, WORLD);
    } else if (blocked_in == MPROBE || blocked_in == IMPROBE) {
        while (blocked_in == IMPROBE && !done)
            MPI_Improbe(1, 0, WORLD, &done, &message, MPI_STATUS_IGNORE);
        if (!done)
            MPI_Mprobe(1, 0, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    } else if (blocked_in == TEST || blocked_in == WAITSOME) {
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, &request);
        while (blocked_in == TEST && !done)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Waitsome(1, &request, &done, &index, MPI_STATUSES_IGNORE);
    } else {
        while (blocked_in == IPROBE && !done)
            MPI_Iprobe(1, 0, WORLD, &done, MPI_STATUS_IGNORE);
        if (blocked_in == PROBE)
            MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void unblock(void)
{
    if (blocked_in == SPLIT)
        split();
    else if (rank == 1 && blocked_in == SSEND)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    else if (rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
}

static void waits_in_any_call(void)
{
    for (blocked_in = 0; blocked_in < BLOCKERS; blocked_in++)
        wait_elsewhere(block, unblock);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_PARTITIONS
/* Rank 0 has one for each other rank, and those have their own. */
static MPI_Request partitioned[MAX_RANKS];

static void poll_partitions(void)
{
    MPI_Startall(size - 1, partitioned + 1);
    for (int peer = 1; peer < size; peer++)
        for (int arrived = 0; !arrived;)
            MPI_Parrived(partitioned[peer], 0, &arrived);
    MPI_Waitall(size - 1, partitioned + 1, MPI_STATUSES_IGNORE);
}

static void send_partition(void)
{
    MPI_Start(&partitioned[rank]);
    MPI_Pready(0, partitioned[rank]);
    MPI_Wait(&partitioned[rank], MPI_STATUS_IGNORE);
}

/* Open MPI's first partitioned transfer is collective, so every rank has one, before the test. */
static void polls_a_partition(void)
{
    int *const words = my_ints(size);
    const int first = rank ? rank : 1, end = rank ? rank + 1 : size;
    for (int k = first; k < end; k++)
        if (rank == 0)
            MPI_Precv_init(&words[k], 1, 1, MPI_INT, k, 0, WORLD, MPI_INFO_NULL, &partitioned[k]);
        else
            MPI_Psend_init(words, 1, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &partitioned[k]);
    (rank ? send_partition : poll_partitions)();
    wait_elsewhere(poll_partitions, send_partition);
    for (int k = first; k < end; k++) {
        expect("partition", rank ? words : &words[k], 1, k, 0, 1);
        MPI_Request_free(&partitioned[k]);
    }
}
#endif

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
#define HAS_STATUS_POLLS
static int poll_kind;

static void poll_status(MPI_Request request)
{
    MPI_Status status;
    for (int done = 0, index; !done;)
        if (poll_kind == 0)
            MPI_Request_get_status_any(1, &request, &index, &done, &status);
        else if (poll_kind == 1)
            MPI_Request_get_status_all(1, &request, &done, &status);
        else
            MPI_Request_get_status_some(1, &request, &done, &index, &status);
}

static void poll_message(void)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, &request);
    poll_status(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void send_message(void)
{
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
}

/* Of a message, and of the collective itself, whose data is there before any wait. */
static void polls_statuses(void)
{
    for (poll_kind = 0; poll_kind < 3; poll_kind++) {
        wait_elsewhere(poll_message, send_message);
        for (form f = NONBLOCKING; f < FORMS; f++) {
            test_call c = plain_call(ALLTOALLV, f, INTS, LONG_BLOCK);
            prepare_call(&c);
            start_call(&c);
            poll_status(c.request);
            check_call(&c, false);
            MPI_Wait(&c.request, MPI_STATUS_IGNORE);
            free_call(&c);
        }
    }
}
#endif

const test_case waits[] = {
    CASE(inits_do_not_wait, 2),
    CASE(set_info_does_not_wait, 2),
    CASE(senders_run_ahead, 2),
    CASE(later_call_ends_first, 3),
    CASE(first_bcast_after_idup, 2),
    CASE(waits_in_window, 2),
    CASE(tests_a_window, 2),
    CASE(waits_in_fence, 2),
    CASE(waits_in_any_call, 2),
#ifdef HAS_PARTITIONS
    CASE(polls_a_partition, 2),
#endif
#ifdef HAS_STATUS_POLLS
    CASE(polls_statuses, 2),
#endif
    {0},
};
