#include "mpi/comm/messages.h"

#include "core/kernels/copy.h"
#include "exec/shm/blocking.h"
#include "mpi/datatype/pack.h"
#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"
#include "select/shm.h"

#include <sched.h>
#include <stdlib.h>

/* Hosts hold back the sender of a longer message themselves. */
#define LONGEST_EAGER (64 * KiB)

/* A message under way. */
typedef struct pending_message {
    MPI_Request request;
    size_t room;         /* of a receive; 0 for a send */
    send_window *window; /* or NULL. It then has no request, and ends when this opens */
    struct pending_message *next;
} pending_message;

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
    int ended = !must_poll(m) && !l->window, which;
    arrived.MPI_ERROR = ended ? progress_wait(&l->request, &arrived) : MPI_SUCCESS;
    while (!ended) {
        if (l->window)
            ended = window_is_open(l->window);
        else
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

static status send_confirming(messenger *m, int peer, const void *from, size_t bytes,
                              transport_request *handle)
{
    if (!m->windows)
        m->windows = calloc((size_t)m->peer_count, sizeof *m->windows);
    pending_message *const l = m->windows ? new_pending_message(m, 0) : NULL;
    if (!l)
        return posted(m, MPI_ERR_NO_MEM, l, handle);
    const address to = m->peers[peer];
    send_window *const w = &m->windows[peer];
    const int code = window_confirm(w, to.world_rank, to.tag + m->offset, from, bytes, &l->request);
    l->window = l->request == MPI_REQUEST_NULL ? w : NULL;
    return posted(m, code, l, handle);
}

static status send_to(transport *t, int peer, const void *from, size_t bytes, send_mode mode,
                      transport_request *handle)
{
    messenger *const m = (messenger *)t;
    const int rank = m->peers[peer].world_rank, tag = m->peers[peer].tag + m->offset;
    bytes = m->has_failed ? 0 : bytes;
    if (mode == SEND_CONFIRMING && bytes <= LONGEST_EAGER)
        return send_confirming(m, peer, from, bytes, handle);
    if (mode != SEND_SYNCHRONOUS && host_may_block(m, bytes, handle))
        return status_of_code(PMPI_Send(from, (int)bytes, MPI_BYTE, rank, tag, job.world));
    pending_message *const l = new_pending_message(m, 0);
    MPI_Datatype type;
    const int count = byte_run(bytes, &type);
    const int code = l ? (mode == SEND_SYNCHRONOUS ? PMPI_Issend : PMPI_Isend)(
                             from, count, type, rank, tag, job.world, &l->request)
                       : MPI_ERR_NO_MEM;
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

enum { BATCH = 64 };

/* Open MPI makes a turn of its progress loop, with system calls and maybe a yield, in each test
 * that finds nothing. So a messenger that others poll for gives it a request that has ended. */
static int add_ended_request(const messenger *m, MPI_Request *request)
{
#ifdef OPEN_MPI
    return m->is_polled && !PMPI_Irecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, job.world, request);
#else
    (void)m, (void)request;
    return 0;
#endif
}

static status test_batch(messenger *m, transport_request *handles, size_t *unused, int count)
{
    MPI_Request requests[BATCH + 1];
    MPI_Status statuses[BATCH + 1];
    int ended[BATCH + 1], ended_count;
    for (int i = 0; i < count; i++) {
        pending_message *const l = (pending_message *)handles[i];
        requests[i] = l->request;
        if (l->window && window_is_open(l->window)) {
            retire(m, l);
            handles[i] = unused[i] = 0;
        }
    }
    progress_test_some(count + add_ended_request(m, &requests[count]), requests, &ended_count,
                       ended, statuses);
    status outcome = STATUS_DONE;
    for (int i = 0; i < ended_count; i++) {
        pending_message *const l = ended[i] < count ? (pending_message *)handles[ended[i]] : NULL;
        if (!l || l->window) /* MPICH counts a null request as ended */
            continue;
        const status one =
            conclude(m, l->room, statuses[i].MPI_ERROR, &statuses[i], &unused[ended[i]]);
        outcome = outcome == STATUS_DONE ? one : outcome;
        retire(m, l);
        handles[ended[i]] = 0;
    }
    return outcome;
}

static status test(transport *t, transport_request *handles, size_t *unused, size_t count)
{
    messenger *const m = (messenger *)t;
    status outcome = STATUS_DONE;
    query_listen(&m->query);
    for (size_t done = 0; done < count; done += BATCH) {
        const status some =
            test_batch(m, handles + done, unused + done, (int)smaller(BATCH, count - done));
        outcome = outcome == STATUS_DONE ? some : outcome;
    }
    return outcome;
}

static void abandon(transport *t, transport_request handle)
{
    pending_message *const l = (pending_message *)handle;
    if (!l->window) {
        PMPI_Cancel(&l->request);
        host.MPI_Request_free(&l->request);
    }
    retire((messenger *)t, l);
}

/* What a rank holds after a failure must not reach the others. */
status messenger_call_node(messenger *m, call *within, const wait_callback *meanwhile)
{
    method how;
    select_shm(&how, &job.node, &within->problem, BLOCKING);
    within->withholds = m->has_failed;
    node_set_wait_callback(meanwhile);
    const status outcome = shm_run(m->team, within, &how);
    node_set_wait_callback(NULL);
    m->has_failed |= outcome != STATUS_DONE;
    return outcome;
}

static bool hear_questions(void *query)
{
    query_listen(query);
    return false;
}

static status call_node(transport *t, call *within)
{
    messenger *const m = (messenger *)t;
    return messenger_call_node(
        m, within, m->query.listens ? &(wait_callback){hear_questions, &m->query} : NULL);
}

status messenger_peek(messenger *m, int peer, size_t most, bool waits, size_t *bytes)
{
    size_t unused = 0;
    status outcome = STATUS_DONE;
    if (m->early.peer == peer) {
        *bytes = m->early.bytes;
        return STATUS_DONE;
    }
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

void messenger_init(messenger *m, const address *peers, int peer_count, int tag, int first_offset)
{
    *m = (messenger){.transport = {send_to, receive_from, test, wait_for, abandon, call_node},
                     .peers = peers,
                     .peer_count = peer_count,
                     .tag = tag,
                     .must_yield = job.node.crowded && !job.node.poll_yields,
                     .must_watch = job.settings.timeout > 0 && !progress_is_hooked(),
                     .query = {peers, peer_count},
                     .early.peer = NOBODY};
    messenger_turn_to(m, first_offset, &m->own_sequence);
}

void messenger_turn_to(messenger *m, int first_offset, sequence *s)
{
    m->first_offset = m->offset = first_offset;
    m->sequence = s;
    m->query.first_offset = first_offset + COLLECTIVES;
    m->query.calls = &s->queries;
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

void messenger_free(messenger *m)
{
    if (m->runner)
        runner_destroy(m->runner);
    exchange_free(&m->exchange);
    windows_free(m->windows, m->peer_count);
    for (pending_message *l; (l = m->spare); free(l))
        m->spare = l->next;
    free(m->early.data);
}
