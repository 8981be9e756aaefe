#include "mpi/comm/window.h"

#include "base/clock.h"
#include "exec/p2p/steps.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"

#include <stdlib.h>
#include <string.h>

/* A receiver's memory grows no faster than this. The host keeps a record with each message. */
enum { NANOSECONDS_PER_BYTE = 60, RECORD_BYTES = 512 };
/* A receiver is more often late than blocked, so patience begins high, and wears off by eighths. */
enum { FIRST_PATIENCE = 8, MOST_PATIENCE = 1000000000 };
/* On every host and network. */
#define SURELY_EAGER KiB

typedef struct confirmation {
    MPI_Request request;
    struct confirmation *next;
    char copy[];
} confirmation;

/* Confirmations that have outlived their windows. */
static _Atomic(confirmation *) orphans;

static bool is_received(confirmation *c)
{
    int ended, which;
    MPI_Status ignored;
    progress_test_some(1, &c->request, &ended, &which, &ignored);
    return ended;
}

static int try_eagerly(send_window *w, int world_rank, int tag, const void *from, size_t bytes,
                       MPI_Request *request)
{
    int ended = 0, which;
    MPI_Status result;
    const int code = PMPI_Isend(from, (int)bytes, MPI_BYTE, world_rank, tag, job.world, request);
    if (!code)
        progress_test_some(1, request, &ended, &which, &result);
    if (!ended)
        return code;
    w->eager_bytes = bytes;
    return result.MPI_ERROR;
}

int window_confirm(send_window *w, int world_rank, int tag, const void *from, size_t bytes,
                   MPI_Request *request)
{
    if (bytes > larger(w->eager_bytes, SURELY_EAGER))
        return try_eagerly(w, world_rank, tag, from, bytes, request);
    confirmation *const c = malloc(sizeof *c + bytes);
    if (!c)
        return MPI_ERR_NO_MEM;
    if (bytes)
        memcpy(c->copy, from, bytes);
    const int code =
        PMPI_Issend(c->copy, (int)bytes, MPI_BYTE, world_rank, tag, job.world, &c->request);
    if (code) {
        free(c);
        return code;
    }
    const uint64_t least =
        MESSAGES_PER_CONFIRMATION * (bytes + RECORD_BYTES) * NANOSECONDS_PER_BYTE;
    w->patience = w->oldest == w->newest ? FIRST_PATIENCE * least
                                         : larger(least, w->patience - w->patience / 8);
    w->since = monotonic_nanoseconds();
    c->next = NULL;
    *(w->oldest ? &w->newest->next : &w->oldest) = c;
    w->newest = c;
    return MPI_SUCCESS;
}

/* A receiver that has moved is slow and not blocked, so it gets more time to catch up. */
bool window_is_open(send_window *w)
{
    while (w->oldest != w->newest && is_received(w->oldest)) {
        confirmation *const received = w->oldest;
        w->oldest = received->next;
        free(received);
        w->patience = smaller(2 * w->patience, MOST_PATIENCE);
        w->since = monotonic_nanoseconds();
    }
    return w->oldest == w->newest ||
           monotonic_nanoseconds() - w->since > smaller(w->patience, MOST_PATIENCE);
}

static void free_once_received(confirmation *c)
{
    for (confirmation *next; c; c = next) {
        next = c->next;
        if (is_received(c))
            free(c);
        else
            for (c->next = orphans; !atomic_compare_exchange_weak(&orphans, &c->next, c);)
                continue;
    }
}

void windows_free(send_window *all, int count)
{
    if (!all)
        return;
    free_once_received(atomic_exchange(&orphans, NULL));
    for (int peer = 0; peer < count; peer++)
        free_once_received(all[peer].oldest);
    free(all);
}

void windows_drain(void)
{
    const uint64_t deadline = monotonic_nanoseconds() + MOST_PATIENCE;
    for (unsigned turns = 0; orphans && monotonic_nanoseconds() < deadline;
         node_idle(&job.node, &turns))
        free_once_received(atomic_exchange(&orphans, NULL));
}
