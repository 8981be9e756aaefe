/* Programs that run long, or hold more than Tutti has room for. */
#include "mishaps.h"

#include <malloc.h>
#include <stdlib.h>

enum { TAG_PAIRS = 1 << 14, CALLS_IN_A_TOUR = 6 };

static void persistent_sum(MPI_Comm comm, int *sum, MPI_Request *request)
{
    PERSISTENT_CALL(Allreduce)
    (MPI_IN_PLACE, sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, request);
}

static void run_sum(int *sum, MPI_Request *request)
{
    *sum = rank + 1;
    MPI_Start(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    check_sum(WORLD, *sum);
}

/* The allocator may or may not have kept the 2 MiB of the longest tour. */
static long private_kib(void)
{
    malloc_trim(0);
    return memory_kib("RssAnon");
}

/* More communicators and requests come and go than there are tags. */
void million_calls(void)
{
    enum { TOURS = 1000000 / CALLS_IN_A_TOUR + 1, KEPT_KIB = 4096, SLACK_KIB = 1536 };
    const long shared_at_first = memory_kib("RssShmem");
    long settled = 0;
    for (int i = 0; i < TOURS; i++) {
        MPI_Comm comm = WORLD;
        if (i % 16 == 0)
            MPI_Comm_dup(WORLD, &comm);
        tour(comm, i % 1009 == 0 ? 40000 - i % 1000 : i % 53 == 0 ? 1 + i % MEDIUM : 1 + i % 20);
        if (comm != WORLD) {
            int sum;
            MPI_Request request;
            persistent_sum(comm, &sum, &request);
            run_sum(&sum, &request);
            MPI_Request_free(&request);
            MPI_Comm_free(&comm);
        }
        if (i % 10000 == 0)
            doing("tour %d", i);
        if (i == TOURS / 5)
            settled = private_kib();
    }
    check_growth(private_kib() - settled, SLACK_KIB);
    /* Each way of copying that is tried touches other pages of the pool. */
    check_growth(memory_kib("RssShmem") - shared_at_first, (long)size * KEPT_KIB);
}

/* The second round shows that the first gave everything back. */
void uses_up_tags(void)
{
    static MPI_Request requests[TAG_PAIRS + 16];
    static int sum;
    for (int count = COUNT(requests); count > 0; count -= TAG_PAIRS) {
        for (int i = 0; i < count; i++)
            persistent_sum(WORLD, &sum, &requests[i]);
        for (int i = count - 1; i >= 0; i -= 101)
            run_sum(&sum, &requests[i]);
        tour(WORLD, MEDIUM);
        for (int i = 0; i < count; i++)
            MPI_Request_free(&requests[i]);
    }
}

/* The later communicators find no room in the pool. The last finds what the others gave back. */
void uses_up_mailboxes(void)
{
    MPI_Comm comms[200];
    for (int i = 0; i < COUNT(comms); i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        tour(comms[i], i % 10 ? SHORT : i % 50 ? MEDIUM : LONG);
    }
    for (int i = 0; i < COUNT(comms); i++)
        MPI_Comm_free(&comms[i]);
    MPI_Barrier(WORLD);
    MPI_Comm_dup(WORLD, comms);
    MPI_Barrier(*comms);
    MPI_Comm_free(comms);
}

enum { COMMS = 40 };

/* The root has data waiting on many communicators, while the others begin with a blocking call. */
static void send_on_all(const MPI_Comm *comms, int count, bool persistent)
{
    static int values[COMMS][LONG];
    MPI_Request requests[COMMS];
    for (int i = 0; i < COMMS; i++) {
        for (int k = 0; k < count; k++)
            values[i][k] = rank ? -1 : i + k;
        if (persistent) {
            PERSISTENT_CALL(Bcast)
            (values[i], count, MPI_INT, 0, comms[i], MPI_INFO_NULL, &requests[i]);
        }
    }
    if (rank)
        tour(WORLD, count);
    for (int turn = 0; turn < COMMS; turn++) {
        const int i = rank ? COMMS - 1 - turn : turn;
        if (persistent)
            MPI_Start(&requests[i]);
        else
            MPI_Ibcast(values[i], count, MPI_INT, 0, comms[i], &requests[i]);
        if (rank)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    if (!rank)
        tour(WORLD, count);
    MPI_Waitall(COMMS, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COMMS; i++) {
        for (int k = 0; k < count; k++)
            CHECK(values[i][k] == i + k, "broadcast %d is wrong", i);
        if (persistent)
            MPI_Request_free(&requests[i]);
    }
}

void uses_up_buffers(void)
{
    MPI_Comm comms[COMMS];
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int turn = 0; turn < 4; turn++)
        send_on_all(comms, turn & 1 ? LONG : MEDIUM, turn & 2);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

/* The shared-memory device counts in 25 bits. */
void wraps_device_counters(void)
{
    int sum;
    MPI_Request request;
    persistent_sum(WORLD, &sum, &request);
    for (int i = 0; i < (1 << 25) + 1000; i++) {
        if (i % 100000 == 0)
            doing("start %d", i);
        run_sum(&sum, &request);
    }
    MPI_Request_free(&request);
}
