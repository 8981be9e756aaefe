#include "mpi/comm/messages.h"

#include "core/kernels/copy.h"
#include "mpi/datatype/pack.h"
#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>

/* Hosts hold back the sender of a longer message themselves. */
#define LONGEST_EAGER (64 * KiB)

/* A message under way. */
typedef struct pending_message {
    MPI_Request request;
    size_t room; /* of a receive; 0 for a send */
    char *copy;  /* of what a confirmation sends; or NULL */
    struct pending_message *next;
} pending_message;

/* Confirmations that have outlived their messengers. */
static _Atomic(pending_message *) orphans;

static pending_message *new_pending_message(messenger *m, size_t room)
{
    pending_message *const l = m->spare ? m->spare : malloc(sizeof *l);
    if (l) {
        m->spare = m->spare ? l->next : NULL;
        *l = (pending_message){.request = MPI_REQUEST_NULL, .room = room};
    }
    return l;
}

static void retire(messenger *m, pending_message *l)
{
    if (l->copy)
        free(l->copy);
    l->next = m->spare;
    m->spare = l;
}

static size_t length_of(const MPI_Status *arrived)
{
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(arrived, MPI_BYTE, &bytes);
    return (size_t)bytes;
}

static status judge(messenger *m, status outcome, size_t unused)
{
    if (outcome == STATUS_DONE && unused && m->wants_full_blocks)
        outcome = STATUS_TRUNCATED;
    m->has_failed |= outcome != STATUS_DONE && m->wants_full_blocks;
    return outcome;
}

static status conclude(messenger *m, size_t room, int code, const MPI_Status *arrived,
                       size_t *unused)
{
    *unused = code || !room ? room : room - smaller(room, length_of(arrived));
    return judge(m, status_of_code(code), *unused);
}

static bool must_poll(const messenger *m)
{
    return m->must_yield || m->must_watch || m->query.listens;
}

static status wait_counting(messenger *m, transport_request *handle, size_t *unused)
{
    pending_message *const l = (pending_message *)*handle;
    MPI_Status arrived;
    int ended = !must_poll(m), which;
    if (ended)
        arrived.MPI_ERROR = progress_wait(&l->request, &arrived);
    while (!ended) {
        progress_test_some(1, &l->request, &ended, &which, &arrived);
        if (!ended) {
            query_listen(&m->query);
            messenger_idle(m);
        }
    }
    const status outcome = conclude(m, l->room, arrived.MPI_ERROR, &arrived, unused);
    retire(m, l);
    *handle = 0;
    return outcome;
}

static status wait_for(transport *t, transport_request *handle)
{
    return wait_counting((messenger *)t, handle, &(size_t){0});
}

static status posted(messenger *m, int code, pending_message *l, transport_request *handle)
{
    transport_request own = (transport_request)l;
    if (handle)
        *handle = code ? 0 : own;
    if (code && l)
        retire(m, l);
    return handle || code || !l ? status_of_code(code) : wait_for(&m->transport, &own);
}

/* The host's blocking calls are its quickest. */
static bool host_may_block(const messenger *m, size_t bytes, const transport_request *handle)
{
    return !handle && !must_poll(m) && bytes <= INT_MAX;
}

/* Sends a copy synchronously, and waits for the peer's previous confirmation in its place. So a
 * sender stops only if it is a whole interval ahead. */
static status send_confirming(messenger *m, int peer, const void *from, size_t bytes,
                              transport_request *handle)
{
    if (!m->confirmations)
        m->confirmations = calloc((size_t)m->peer_count, sizeof(pending_message *));
    pending_message *const l = m->confirmations ? new_pending_message(m, 0) : NULL;
    if (!l || !(l->copy = malloc(bytes + 1)))
        return posted(m, MPI_ERR_NO_MEM, l, handle);
    if (bytes)
        copy_bytes(l->copy, from, bytes);
    const int code = PMPI_Issend(l->copy, (int)bytes, MPI_BYTE, m->peers[peer].world_rank,
                                 m->peers[peer].tag + m->offset, job.world, &l->request);
    pending_message *const previous = code ? l : m->confirmations[peer];
    if (!code)
        m->confirmations[peer] = l;
    return posted(m, code, previous, handle);
}

static status send_to(transport *t, int peer, const void *from, size_t bytes, bool confirms,
                      transport_request *handle)
{
    messenger *const m = (messenger *)t;
    const int rank = m->peers[peer].world_rank, tag = m->peers[peer].tag + m->offset;
    bytes = m->has_failed ? 0 : bytes;
    if (confirms && bytes <= LONGEST_EAGER)
        return send_confirming(m, peer, from, bytes, handle);
    if (host_may_block(m, bytes, handle))
        return status_of_code(PMPI_Send(from, (int)bytes, MPI_BYTE, rank, tag, job.world));
    pending_message *const l = new_pending_message(m, 0);
    MPI_Datatype type;
    const int count = byte_run(bytes, &type);
    const int code =
        l ? PMPI_Isend(from, count, type, rank, tag, job.world, &l->request) : MPI_ERR_NO_MEM;
    free_byte_run(type);
    return posted(m, code, l, handle);
}

static status receive_early(messenger *m, void *to, size_t bytes, transport_request *handle)
{
    m->early.peer = NOBODY;
    if (handle)
        *handle = 0;
    if (m->early.bytes != bytes)
        return judge(m, STATUS_TRUNCATED, 0);
    copy_bytes(to, m->early.data, bytes);
    return STATUS_DONE;
}

static status receive_from(transport *t, int peer, void *to, size_t bytes,
                           transport_request *handle)
{
    messenger *const m = (messenger *)t;
    const int rank = m->peers[peer].world_rank, tag = m->tag + m->offset;
    if (peer == m->early.peer)
        return receive_early(m, to, bytes, handle);
    if (host_may_block(m, bytes, handle)) {
        MPI_Status arrived;
        const int code = PMPI_Recv(to, (int)bytes, MPI_BYTE, rank, tag, job.world, &arrived);
        return conclude(m, bytes, code, &arrived, &(size_t){0});
    }
    pending_message *const l = new_pending_message(m, bytes);
    MPI_Datatype type;
    const int count = byte_run(bytes, &type);
    const int code =
        l ? PMPI_Irecv(to, count, type, rank, tag, job.world, &l->request) : MPI_ERR_NO_MEM;
    free_byte_run(type);
    return posted(m, code, l, handle);
}

static status test(transport *t, transport_request *handles, size_t *unused, size_t count)
{
    enum { BATCH = 64 };
    status outcome = STATUS_DONE;
    query_listen(&((messenger *)t)->query);
    for (size_t done = 0; done < count; done += BATCH) {
        MPI_Request requests[BATCH];
        MPI_Status statuses[BATCH];
        int ended[BATCH], ended_count;
        const size_t batch = smaller(BATCH, count - done);
        for (size_t i = 0; i < batch; i++)
            requests[i] = ((const pending_message *)handles[done + i])->request;
        progress_test_some((int)batch, requests, &ended_count, ended, statuses);
        for (int i = 0; i < ended_count; i++) {
            const size_t which = done + (size_t)ended[i];
            pending_message *const l = (pending_message *)handles[which];
            const status one = conclude((messenger *)t, l->room, statuses[i].MPI_ERROR,
                                        &statuses[i], &unused[which]);
            outcome = outcome == STATUS_DONE ? one : outcome;
            retire((messenger *)t, l);
            handles[which] = 0;
        }
    }
    return outcome;
}

/* A confirmation's copy stays, since the host may yet read it. */
static void abandon(transport *t, transport_request handle)
{
    pending_message *const l = (pending_message *)handle;
    PMPI_Cancel(&l->request);
    host.MPI_Request_free(&l->request);
    l->copy = NULL;
    retire((messenger *)t, l);
}

status messenger_peek(messenger *m, int peer, size_t most, bool waits, size_t *bytes)
{
    size_t unused = 0;
    status outcome = STATUS_DONE;
    if (!m->early.request) {
        if (m->early.room < most) {
            free(m->early.data);
            m->early.room = (m->early.data = malloc(most)) ? most : 0;
        }
        outcome = m->early.room
                      ? receive_from(&m->transport, peer, m->early.data, most, &m->early.request)
                      : STATUS_NO_MEMORY;
    }
    m->wants_full_blocks = false;
    if (m->early.request)
        outcome = waits ? wait_counting(m, &m->early.request, &unused)
                        : test(&m->transport, &m->early.request, &unused, 1);
    m->wants_full_blocks = true;
    if (m->early.request || outcome != STATUS_DONE)
        return m->early.request ? STATUS_PENDING : outcome;
    m->early.peer = peer;
    *bytes = m->early.bytes = most - unused;
    return STATUS_DONE;
}

/* Open MPI's progress loop may be set to yield. A second yield would cost another turn of the
 * scheduler. */
static bool host_yields(void)
{
    const bool *const setting = dlsym(RTLD_NEXT, "opal_progress_yield_when_idle");
    return setting && *setting;
}

void messenger_init(messenger *m, const address *peers, int peer_count, int tag, int first_offset)
{
    *m = (messenger){.transport = {send_to, receive_from, test, wait_for, abandon},
                     .peers = peers,
                     .peer_count = peer_count,
                     .tag = tag,
                     .first_offset = first_offset,
                     .offset = first_offset,
                     .must_yield = job.node.crowded && !host_yields(),
                     .must_watch = job.settings.timeout > 0 && !progress_is_hooked(),
                     .query = {peers, peer_count, .first_offset = first_offset + COLLECTIVES},
                     .early.peer = NOBODY};
}

void messenger_begin(messenger *m, collective which, bool wants_full_blocks)
{
    m->offset = m->first_offset + (int)which;
    m->wants_full_blocks = wants_full_blocks;
    m->has_failed = false;
}

void messenger_idle(const messenger *m)
{
    if (m->must_watch)
        progress_poll();
    if (m->must_yield)
        sched_yield();
}

runner *messenger_runner(messenger *m)
{
    if (!m->runner)
        m->runner = runner_create(&m->transport, m->peer_count);
    return m->runner;
}

static void free_once_sent(pending_message *l)
{
    int ended, which;
    MPI_Status ignored;
    progress_test_some(1, &l->request, &ended, &which, &ignored);
    if (ended) {
        free(l->copy);
        free(l);
        return;
    }
    for (l->next = orphans; !atomic_compare_exchange_weak(&orphans, &l->next, l);)
        continue;
}

void messenger_free(messenger *m)
{
    if (m->runner)
        runner_destroy(m->runner);
    for (pending_message *l = m->confirmations ? atomic_exchange(&orphans, NULL) : NULL, *next; l;
         l = next) {
        next = l->next;
        free_once_sent(l);
    }
    for (int peer = 0; m->confirmations && peer < m->peer_count; peer++)
        if (m->confirmations[peer])
            free_once_sent(m->confirmations[peer]);
    free((void *)m->confirmations);
    for (pending_message *l; (l = m->spare); free(l))
        m->spare = l->next;
    free(m->early.data);
}
