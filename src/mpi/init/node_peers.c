#include "mpi/init/node_peers.h"

#include "base/quota.h"
#include "mpi/comm/courier.h"
#include "mpi/host/agree.h"
#include "mpi/host/progress.h"
#include "mpi/init/single_copy.h"
#include "mpi/init/zero_copy.h"
#include "mpi/watch/totals.h"
#include "shm/cross_memory.h"
#include "shm/team.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    int world_rank;
    pid_t process;
    int processor; /* the first that it may use */
    uintptr_t token_address;
    uint64_t token;
} introduction;

/* A bit for each processor, up to Linux's own limit. */
typedef struct {
    cpu_set_t parts[8192 / CPU_SETSIZE];
} processor_set;

/* What the meeting needs for each rank of the node. It is taken at once, so that it fails once. */
typedef struct {
    introduction *introductions;
    cpu_quotas *quotas;
    int *processors;
    place *places;
    local_rank *local_ranks;
} lists;

static pool *share_pool(MPI_Comm local, int me, int count, size_t share, pool_ticket *ticket)
{
    pool *p = me == 0 && share ? pool_create(count, share, ticket) : NULL;
    ticket->segment = p ? ticket->segment : -1;
    host.MPI_Bcast(ticket, sizeof *ticket, MPI_BYTE, 0, local);
    return me > 0 && ticket->segment >= 0 ? pool_join(ticket, me) : p;
}

/* A pool that serves only as the directory of the ranks' heaps. */
static pool *share_heaps(MPI_Comm local, int me, int count)
{
    pool_ticket ticket = {0};
    pool *const directory = share_pool(local, me, count, 1, &ticket);
    const heap *const own = directory ? zero_copy_heap() : NULL;
    if (all_say(own, local)) {
        pool_include_heap(directory, own);
        return directory;
    }
    if (directory)
        pool_close(directory);
    if (me == 0)
        log_line("the node of rank %d does without zero copy: its ranks cannot share more System V "
                 "memory",
                 job.rank);
    return NULL;
}

/* In another PID namespace a number names some other process, so read before writing. */
static bool can_reach(const introduction *other)
{
    uint64_t token = 0;
    return remote_read(other->process, other->token_address, &token, sizeof token) &&
           token == other->token &&
           remote_write(other->process, other->token_address, &token, sizeof token);
}

static void locate(MPI_Comm local, int me, int count, const lists *l)
{
    for (int i = 0; i < count; i++)
        l->processors[i] = l->introductions[i].processor;
    if (count > FAN_IN && me == 0) /* reading the topology is slow, and slower all at once */
        find_places(l->processors, count, l->places);
    if (count > FAN_IN)
        host.MPI_Bcast(l->places, count * (int)sizeof *l->places, MPI_BYTE, 0, local);
    for (int i = 0; i < count; i++)
        l->local_ranks[i] = (local_rank){l->introductions[i].process, l->places[i]};
}

static int first_processor(const processor_set *set)
{
    for (size_t i = 0; i < 8 * sizeof *set; i++)
        if (CPU_ISSET_S(i, sizeof *set, set->parts))
            return (int)i;
    return 0;
}

/* Nobody tries it where a rank objects, since a filter may kill for the attempt. */
static bool agree_on_single_copy(MPI_Comm local, int count, const introduction *all)
{
    const char *why_not = job.node.pool ? single_copy_objection() : "the node has no pool";
    const bool wanted = all_say(!why_not, local);
    for (int i = 0; wanted && !why_not && i < count; i++)
        why_not = can_reach(&all[i]) ? NULL : "Linux does not let the ranks reach each other";
    const bool works = wanted && all_say(!why_not, local);
    totals_note_single_copy(works, why_not);
    return works;
}

static void set_up_node(MPI_Comm local, int me, int count, const lists *l)
{
    static uint64_t token;
    pool_ticket ticket = {0};
    processor_set usable = {0};
    node *const n = &job.node;
    *n = (node){
        .pool = share_pool(local, me, count, job.settings.pool_share, &ticket),
        .threaded = job.threaded,
        .poll = progress_poll,
        .poll_yields = progress_poll_yields(),
        .courier = &host_courier,
#ifdef OPEN_MPI
        .always_progresses = true,
#endif
    };
    sched_getaffinity(0, sizeof usable, usable.parts);
    token = ticket.secret + (uint64_t)me + 1;

    const introduction mine = {job.rank, getpid(), first_processor(&usable), (uintptr_t)&token,
                               token};
    introduction *const all = l->introductions;
    host.MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, local);
    host.MPI_Allreduce(MPI_IN_PLACE, &usable, sizeof usable, MPI_BYTE, MPI_BOR, local);
    const cpu_quotas quotas = quotas_read("");
    host.MPI_Allgather(&quotas, sizeof quotas, MPI_BYTE, l->quotas, sizeof quotas, MPI_BYTE, local);
    n->crowded = count > CPU_COUNT_S(sizeof usable, usable.parts) ||
                 quotas_are_exceeded(l->quotas, (size_t)count);
    locate(local, me, count, l);
    n->local_ranks = l->local_ranks;

    if (!all_say(n->pool && node_open(n), local) && n->pool) {
        node_close(n);
        pool_close(n->pool);
        n->pool = NULL;
    }
    if (!n->pool && me == 0 && job.settings.pool_share && job.settings.report)
        log_line("the node of rank %d uses messages alone: its ranks cannot share %d times %s of "
                 "System V memory",
                 job.rank, count, format_bytes(job.settings.pool_share).text);
    if (n->pool && count > 1 && (job.settings.heap_share || job.settings.zero_copy))
        n->heap = share_heaps(local, me, count);
    if (!n->heap)
        zero_copy_decline();
    n->single_copy = agree_on_single_copy(local, count, all);
}

static bool meet(MPI_Comm local, int me, int count)
{
    const size_t n = (size_t)count;
    const lists l = {calloc(n, sizeof *l.introductions), calloc(n, sizeof *l.quotas),
                     calloc(n, sizeof *l.processors), calloc(n, sizeof *l.places),
                     calloc(n, sizeof *l.local_ranks)};
    job.node.local_ranks = l.local_ranks;
    job.homes = calloc((size_t)job.ranks, sizeof *job.homes);
    const bool has_room =
        l.introductions && l.quotas && l.processors && l.places && l.local_ranks && job.homes;
    const bool met = all_say(has_room, job.world) && has_room;
    if (met) {
        set_up_node(local, me, count, &l);
        const home mine = {l.introductions[0].world_rank, me};
        host.MPI_Allgather(&mine, sizeof mine, MPI_BYTE, job.homes, sizeof mine, MPI_BYTE,
                           job.world);
    }
    free(l.introductions);
    free(l.quotas);
    free(l.processors);
    free(l.places);
    return met;
}

bool node_peers_meet(void)
{
    MPI_Comm local, everyone = job_copy_of(job.world); /* splitting has the fault of a dup */
    int me, count;
    host.MPI_Comm_split_type(everyone, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &local);
    PMPI_Comm_rank(local, &me);
    PMPI_Comm_size(local, &count);
    const bool met = meet(local, me, count);
    PMPI_Comm_free(&local);
    PMPI_Comm_free(&everyone);
    return met;
}

void node_peers_part(void)
{
    if (job.node.pool) {
        node_close(&job.node);
        pool_close(job.node.pool);
        job.node.pool = NULL;
    }
    if (job.node.heap) /* this rank's own blocks stay */
        pool_close(job.node.heap);
    job.node.heap = NULL;
    free((void *)job.node.local_ranks);
    free(job.homes);
}
