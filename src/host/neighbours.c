#include "host/neighbours.h"

#include "host/courier.h"
#include "host/errors.h"
#include "host/functions.h"
#include "host/job.h"
#include "host/progress.h"
#include "node/team.h"
#include "pool/remote.h"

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

static bool all_say(bool mine, MPI_Comm local)
{
    int all = mine;
    host.MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, local);
    return all;
}

static pool *share_pool(MPI_Comm local, int me, int count, size_t share, pool_ticket *ticket)
{
    pool *p = me == 0 && share ? pool_create(count, share, ticket) : NULL;
    ticket->segment = p ? ticket->segment : -1;
    host.MPI_Bcast(ticket, sizeof *ticket, MPI_BYTE, 0, local);
    return me > 0 && ticket->segment >= 0 ? pool_join(ticket, me) : p;
}

/* It is never closed, since the program may use its buffers after MPI_Finalize. */
static pool *share_heap(MPI_Comm local, int me, int count)
{
    pool_ticket ticket = {0};
    pool *const heap = share_pool(local, me, count, job.settings.heap_share, &ticket);
    if (all_say(heap, local))
        return heap;
    if (heap)
        pool_close(heap);
    if (me == 0)
        complain("the node of rank %d does without TUTTI_HEAP: its ranks cannot share %d times %s "
                 "of System V memory",
                 job.rank, count, format_bytes(job.settings.heap_share).text);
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

static resident *locate(MPI_Comm local, int me, int count, const introduction *all)
{
    const size_t n = (size_t)count;
    resident *const residents = job_allocate(n, sizeof *residents);
    place *const places = job_allocate(n, sizeof *places);
    int *const processors = job_allocate(n, sizeof *processors);
    for (size_t i = 0; i < n; i++)
        processors[i] = all[i].processor;
    if (count > FAN_IN && me == 0) /* reading the topology is slow, and slower all at once */
        find_places(processors, count, places);
    if (count > FAN_IN)
        host.MPI_Bcast(places, count * (int)sizeof *places, MPI_BYTE, 0, local);
    for (size_t i = 0; i < n; i++)
        residents[i] = (resident){all[i].process, places[i]};
    free(places);
    free(processors);
    return residents;
}

static int first_processor(const processor_set *set)
{
    for (size_t i = 0; i < 8 * sizeof *set; i++)
        if (CPU_ISSET_S(i, sizeof *set, set->parts))
            return (int)i;
    return 0;
}

/* A child that outlived the job would keep the node's whole pool. */
static void leave_in_child(void)
{
    job.forked = true;
    job.declined = "the process is a forked child";
    if (job.node.pool)
        pool_detach(job.node.pool);
}

/* Returns the lowest world rank on the node. */
static int set_up_node(MPI_Comm local, int me, int count)
{
    static uint64_t token;
    pool_ticket ticket = {0};
    processor_set usable = {0};
    node *const n = &job.node;
    *n = (node){.pool = share_pool(local, me, count, job.settings.pool_share, &ticket),
                .threaded = job.threaded,
                .poll = progress_poll, .courier = &host_courier,
#ifdef OPEN_MPI
 .always_progresses = true,
#endif
};
    sched_getaffinity(0, sizeof usable, usable.parts);
    token = ticket.secret + (uint64_t)me + 1;

    const introduction mine = {job.rank, getpid(), first_processor(&usable), (uintptr_t)&token,
                               token};
    introduction *const all = job_allocate((size_t)count, sizeof *all);
    host.MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, local);
    host.MPI_Allreduce(MPI_IN_PLACE, &usable, sizeof usable, MPI_BYTE, MPI_BOR, local);
    n->crowded = count > CPU_COUNT_S(sizeof usable, usable.parts);
    n->processor = this_processor();
    n->residents = locate(local, me, count, all);

    if (!all_say(n->pool && node_open(n), local) && n->pool) {
        node_close(n);
        pool_close(n->pool);
        n->pool = NULL;
    }
    if (!n->pool && me == 0 && job.settings.pool_share && job.settings.report)
        complain("the node of rank %d uses messages alone: its ranks cannot share %d times %s of "
                 "System V memory",
                 job.rank, count, format_bytes(job.settings.pool_share).text);
    if (n->pool && job.settings.heap_share)
        n->heap = share_heap(local, me, count);
    bool reached = n->pool && job.settings.single_copy;
    for (int i = 0; reached && i < count; i++)
        reached = can_reach(&all[i]);
    n->single_copy = all_say(reached, local);

    const int first = all[0].world_rank;
    free(all);
    return first;
}

void neighbours_meet(void)
{
    MPI_Comm local, everyone = job_copy_of(job.world); /* splitting has the fault of a dup */
    int me, count;
    host.MPI_Comm_split_type(everyone, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &local);
    PMPI_Comm_rank(local, &me);
    PMPI_Comm_size(local, &count);
    const home mine = {set_up_node(local, me, count), me};
    PMPI_Comm_free(&local);
    PMPI_Comm_free(&everyone);
    if (pthread_atfork(NULL, NULL, leave_in_child))
        abort_job("out of memory");
    job.homes = job_allocate((size_t)job.ranks, sizeof mine);
    host.MPI_Allgather(&mine, sizeof mine, MPI_BYTE, job.homes, sizeof mine, MPI_BYTE, job.world);
}

void neighbours_part(void)
{
    if (job.node.pool) {
        node_close(&job.node);
        pool_close(job.node.pool);
        job.node.pool = NULL;
    }
    free((void *)job.node.residents);
    free(job.homes);
}
