#include "mpi/comm/context.h"

#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/intel.h"
#include "mpi/host/job.h"

#include <stdlib.h>
#include <string.h>

static LIST_HEAD(, context) open_contexts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int peer_count(const context *x)
{
    return x->blank.ranks + x->blank.remote_ranks;
}

/* False if some member was started by another mpirun, or spawned. */
static bool translate(MPI_Group group, int count, address *peers)
{
    MPI_Group world;
    int *const from = job_allocate(2 * (size_t)count, sizeof *from), *const to = from + count;
    int likeness;
    for (int i = 0; i < count; i++)
        from[i] = to[i] = i;
    PMPI_Comm_group(job.world, &world);
    PMPI_Group_compare(group, world, &likeness);
    if (likeness != MPI_IDENT) /* translating may take time in the square of the ranks */
        PMPI_Group_translate_ranks(group, count, from, world, to);
    bool known = true;
    for (int i = 0; i < count; i++)
        known &= (peers[i].world_rank = to[i]) != MPI_UNDEFINED;
    PMPI_Group_free(&world);
    PMPI_Group_free(&group);
    free(from);
    return known;
}

static bool find_peers(context *x)
{
    MPI_Group group;
    int between_groups;
    PMPI_Comm_rank(x->comm, &x->blank.rank);
    PMPI_Comm_size(x->comm, &x->blank.ranks);
    PMPI_Comm_test_inter(x->comm, &between_groups);
    if (between_groups)
        PMPI_Comm_remote_size(x->comm, &x->blank.remote_ranks);
    x->peers = job_allocate((size_t)peer_count(x), sizeof *x->peers);
    PMPI_Comm_group(x->comm, &group);
    const bool known = translate(group, x->blank.ranks, x->peers);
    if (!known || !between_groups)
        return known;
    PMPI_Comm_remote_group(x->comm, &group);
    return translate(group, x->blank.remote_ranks, x->peers + x->blank.ranks);
}

static const home *home_of(const context *x, int rank)
{
    return &job.homes[x->peers[rank].world_rank];
}

static bool is_neighbour(const context *x, int rank)
{
    return home_of(x, rank)->node == job.homes[job.rank].node;
}

static void find_placement(context *x)
{
    int *const homes = job_allocate((size_t)x->blank.ranks, sizeof *homes);
    for (int rank = 0; rank < x->blank.ranks; rank++)
        homes[rank] = home_of(x, rank)->node;
    if (!(x->blank.placement = x->placement = placement_create(homes, x->blank.ranks)))
        abort_job("out of memory");
    x->trials = job_allocate(1, sizeof *x->trials);
    free(homes);
}

static team *join_team(const context *x, endpoint *mine)
{
    int *const local_ranks = malloc((size_t)x->blank.ranks * sizeof *local_ranks);
    int count = 0, me = 0;
    for (int rank = 0; local_ranks && rank < x->blank.ranks; rank++) {
        me = rank == x->blank.rank ? count : me;
        if (is_neighbour(x, rank))
            local_ranks[count++] = home_of(x, rank)->local_rank;
    }
    team *const t = local_ranks ? team_create(&job.node, local_ranks, count, me,
                                              mine->tag + TAGS_COURIER, &mine->mailbox)
                                : NULL;
    free(local_ranks);
    return t;
}

/* Readies this rank's side, as far as it can. */
static holdings prepare(const context *x, bool wants_team, bool wants_queue, endpoint *mine)
{
    memset(mine, 0, sizeof *mine); /* its padding travels too */
    holdings h = {.tag = mine->tag = job_take_tags()};
    if (x->placement)
        mine->link = machine_link()->facts;
    mine->has_session = job.has_session && !job.by_session;
    if (x->blank.remote_ranks)
        return h;
    if (wants_team && job.node.pool)
        h.team = join_team(x, mine);
    if (wants_queue && job.device && (job.device->limits.spans_nodes || !x->blank.placement))
        h.offload_queue =
            offload_queue_join(job.device, x->blank.rank, x->blank.ranks, &mine->queue);
    mine->has_queue = h.offload_queue;
    return h;
}

static void hold(context *x, holdings h)
{
    x->tag = h.tag;
    x->team = h.team;
    x->offload_queue = h.offload_queue;
}

/* Between groups an allgather brings the other group's endpoints. Its first rank returns ours. */
static void exchange_endpoints(const context *x, const endpoint *mine, size_t each, endpoint *all)
{
    const int ranks = x->blank.ranks, remote = x->blank.remote_ranks,
              size = (int)(each * sizeof *mine);
    host.MPI_Allgather(mine, size, MPI_BYTE, all + (remote ? ranks : 0), size, MPI_BYTE, x->comm);
    for (int turn = 0; remote && turn < 2; turn++)
        if (turn == context_group_is_first(x))
            host.MPI_Bcast(all, ranks * size, MPI_BYTE, 0, x->comm);
        else
            host.MPI_Bcast(all + ranks, remote * size, MPI_BYTE,
                           x->blank.rank ? MPI_PROC_NULL : MPI_ROOT, x->comm);
}

static void connect_team(context *x, const endpoint *all, size_t stride, bool everyone_has_one)
{
    for (int rank = 0, member = 0; everyone_has_one && rank < x->blank.ranks; rank++)
        if (is_neighbour(x, rank))
            team_connect(x->team, member++, all[(size_t)rank * stride].mailbox);
    if (x->team && !everyone_has_one) {
        team_destroy(x->team);
        x->team = NULL;
    }
    if (x->team && x->placement)
        x->team->blocking.napper.is_allowed = job.node.crowded || x->placement->shared_processors;
    x->can.node = x->team && !x->blank.placement ? &job.node : NULL;
}

static void connect_queue(context *x, const endpoint *all, size_t stride, bool everyone_has_one)
{
    if (everyone_has_one) {
        group_address *const endpoints = job_allocate((size_t)x->blank.ranks, sizeof *endpoints);
        for (int rank = 0; rank < x->blank.ranks; rank++)
            endpoints[rank] = all[(size_t)rank * stride].queue;
        offload_queue_connect(x->offload_queue, endpoints);
        free(endpoints);
        x->can.device = job.device;
    } else if (x->offload_queue) {
        offload_queue_leave(x->offload_queue);
        x->offload_queue = NULL;
    }
}

void context_connect(context *x, const endpoint *all, size_t stride)
{
    bool teams = all, queues = all;
    link_facts links = all ? all->link : (link_facts){0};
    for (int peer = 0; all && peer < peer_count(x); peer++) {
        const endpoint *const e = &all[(size_t)peer * stride];
        if ((x->peers[peer].tag = e->tag) < 0)
            x->declined = "too many communicators and persistent requests";
        teams &= e->mailbox != 0;
        queues &= e->has_queue;
        links = link_facts_join(links, e->link);
        x->may_outlive_job |= e->has_session;
        x->topology.has_loner |= e->is_loner;
    }
    if (x->placement)
        placement_learn(x->placement, links);
    connect_team(x, all, stride, teams);
    connect_queue(x, all, stride, queues);
    messenger_init(&x->blocking, x->peers, peer_count(x), x->tag, TAGS_BLOCKING);
    x->blocking.team = x->team;
    /* A persistent request has one call at a time, and a meeting between groups needs the order. */
    lanes_init(&x->lanes, x->peers, peer_count(x), x->tag,
               x->parent || x->blank.remote_ranks ? 1 : LANES);
    x->failure = x->declined ? STATUS_NO_MEMORY : x->failure;
    x->is_ready = true;
}

static bool is_loner(const context *x)
{
    int kind = MPI_UNDEFINED, in = 1, out = 0, is_weighted;
    if (x->blank.ranks > 1 && !x->blank.remote_ranks)
        PMPI_Topo_test(x->comm, &kind);
    if (kind == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(x->comm, &in, &out, &is_weighted);
    else if (kind == MPI_GRAPH)
        PMPI_Graph_neighbors_count(x->comm, x->blank.rank, &in);
    return !in && !out;
}

/* Each time for twice as many contexts, unless they would hold on to a device's scarce queues. */
static void refill(reserve *r, const context *x)
{
    const size_t peers = (size_t)peer_count(x);
    bool may_double = r->count;
    for (size_t i = 0; i < r->count * peers; i++)
        may_double &= !r->all[i].has_queue;
    endpoint mine[LARGEST_RESERVE];
    r->count = may_double ? smaller(2 * r->count, LARGEST_RESERVE) : 1;
    r->taken = 0;
    for (size_t i = 0; i < r->count; i++)
        r->own[i] = prepare(x, true, true, &mine[i]);
    mine->is_loner = is_loner(x); /* a graph takes no reserve */
    free(r->all);
    r->all = job_allocate(r->count * peers, sizeof *r->all);
    exchange_endpoints(x, mine, r->count, r->all);
}

static void agree(context *x, reserves *parents)
{
    for (int rank = 0; !x->blank.remote_ranks && !x->placement && rank < x->blank.ranks; rank++)
        if (!is_neighbour(x, rank))
            find_placement(x);
    reserve single = {0};
    reserve *const r = parents && x->placement && !has_topology(x->comm)
                           ? reserve_for(parents, x->peers, x->blank.ranks)
                           : &single;
    if (r->taken == r->count)
        refill(r, x);
    hold(x, r->own[r->taken]);
    context_connect(x, r->all + r->taken++, r->count);
    free(single.all);
}

static void initialize(context *x)
{
    x->users = 1;
#ifdef OPEN_MPI
    x->can.host_gathers_directly = true;
#endif
    queue_init(&x->queue);
}

void context_enlist(context *x)
{
    if (x->parent)
        context_retain(x->parent);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&open_contexts, x, link);
    pthread_mutex_unlock(&lock);
}

context *context_open(MPI_Comm comm, reserves *parents)
{
    context *const x = job_allocate(1, sizeof *x);
    x->comm = comm;
    x->blank =
        (problem){.unit = 1, .commutes = true, .keeps_blocks_whole = host_hangs_on_segments()};
    x->tag = -1;
    initialize(x);
    context_enlist(x);
    if (find_peers(x))
        agree(x, parents);
    else
        x->declined = "some ranks were spawned or belong to another job";
    return x;
}

context *context_prepare_like(context *parent, path wanted, endpoint *mine)
{
    const size_t bytes = (size_t)peer_count(parent) * sizeof(address);
    context *const x = calloc(1, sizeof *x);
    if (!x || !(x->peers = malloc(bytes))) {
        free(x);
        return NULL;
    }
    memcpy(x->peers, parent->peers, bytes);
    x->comm = MPI_COMM_NULL;
    x->blank = parent->blank;
    x->parent = parent;
    initialize(x);
    hold(x, prepare(x, wanted == PATH_NODE, wanted == PATH_DEVICE, mine));
    return x;
}

void context_note_call(context *x, collective which, size_t bytes, trial_kind kind)
{
    if (!x->trials || !trials_note_call(x->trials, which, bytes, kind))
        return;
    const trial_ballot mine = trials_cast(x->trials);
    trial_ballot greatest = {0};
    host.MPI_Allreduce(&mine, &greatest, sizeof mine / sizeof(int64_t), MPI_INT64_T, MPI_MAX,
                       x->comm);
    if (trials_count(x->trials, &greatest))
        resolved_doubt(&x->resolved);
}

static void destroy(context *x)
{
    resolved_forget(&x->resolved);
    messenger_free(&x->blocking);
    lanes_free(&x->lanes);
    holdings_release((holdings){x->tag, x->team, x->offload_queue});
    reserves_free(&x->reserves);
    free((void *)x->can.hints);
    free(x->placement);
    free(x->trials);
    free(x->topology.whole);
    free(x->topology.on_node);
    free(x->peers);
    free(x);
}

/* Returns the parent, whose user it was. */
static context *context_close(context *x)
{
    context *const parent = x->parent;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(x, link);
    pthread_mutex_unlock(&lock);
    while (x->spares.left)
        destroy(x->spares.contexts[--x->spares.left]);
    destroy(x);
    return parent;
}

/* A locked instruction would wait for the rank's last message to leave. */
static int count_users(context *x, int change)
{
    if (job.threaded)
        return atomic_fetch_add(&x->users, change) + change;
    atomic_store_explicit(&x->users, x->users + change, memory_order_relaxed);
    return x->users;
}

void context_retain(context *x)
{
    count_users(x, 1);
}

void context_release(context *x)
{
    while (x && count_users(x, -1) == 0)
        x = context_close(x);
}

void contexts_close_all(void)
{
    for (context *x = LIST_FIRST(&open_contexts), *next; x; x = next) {
        next = LIST_NEXT(x, link);
        context_close(x);
    }
}
