#include "host/context.h"

#include "cost/link.h"
#include "host/errors.h"
#include "host/functions.h"
#include "host/job.h"

#include <stdlib.h>
#include <string.h>

/* What each rank tells the others. */
typedef struct {
    int tag; /* -1: this rank can do nothing */
    bool has_lane, has_fabric;
    pool_ref mailbox; /* 0: it has no team */
    group_card lane;
} card;

static context *open_contexts;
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
    free(homes);
}

/* Readies this rank's side of the team and the lane, as far as it can. */
static void prepare(context *x, card *mine)
{
    int *const residents = job_allocate((size_t)x->blank.ranks, sizeof *residents);
    int count = 0, me = 0;
    for (int rank = 0; rank < x->blank.ranks; rank++) {
        me = rank == x->blank.rank ? count : me;
        if (is_neighbour(x, rank))
            residents[count++] = home_of(x, rank)->resident;
    }
    if (count < x->blank.ranks)
        find_placement(x);
    if (job.node.pool)
        x->team = team_create(&job.node, residents, count, me, &mine->mailbox);
    free(residents);
    if (job.device && (job.device->limits.spans_nodes || !x->blank.placement))
        x->lane = lane_join(job.device, x->blank.rank, x->blank.ranks, &mine->lane);
    mine->has_lane = x->lane;
    mine->has_fabric = x->placement && machine_has_fabric();
}

/* Between groups an allgather brings the other group's cards. Its first rank returns ours. */
static void exchange_cards(const context *x, const card *mine, card *all)
{
    const int ranks = x->blank.ranks, remote = x->blank.remote_ranks, size = sizeof *mine;
    host.MPI_Allgather(mine, size, MPI_BYTE, all + (remote ? ranks : 0), size, MPI_BYTE, x->comm);
    for (int turn = 0; remote && turn < 2; turn++)
        if (turn == (x->peers[0].world_rank < x->peers[ranks].world_rank))
            host.MPI_Bcast(all, ranks * size, MPI_BYTE, 0, x->comm);
        else
            host.MPI_Bcast(all + ranks, remote * size, MPI_BYTE,
                           x->blank.rank ? MPI_PROC_NULL : MPI_ROOT, x->comm);
}

static void connect_team(context *x, const card *all, bool everyone_has_one)
{
    for (int rank = 0, member = 0; everyone_has_one && rank < x->blank.ranks; rank++)
        if (is_neighbour(x, rank))
            team_connect(x->team, member++, all[rank].mailbox);
    if (x->team && !everyone_has_one) {
        team_destroy(x->team);
        x->team = NULL;
    }
    x->can.node = x->team && !x->blank.placement;
}

static void connect_lane(context *x, const card *all, bool everyone_has_one)
{
    if (everyone_has_one) {
        group_card *const cards = job_allocate((size_t)x->blank.ranks, sizeof *cards);
        for (int rank = 0; rank < x->blank.ranks; rank++)
            cards[rank] = all[rank].lane;
        lane_connect(x->lane, cards);
        free(cards);
        x->can.device = job.device;
    } else if (x->lane) {
        lane_leave(x->lane);
        x->lane = NULL;
    }
}

static void agree(context *x)
{
    card mine;
    memset(&mine, 0, sizeof mine); /* its padding travels too */
    mine.tag = x->tag = job_take_tag();
    if (!x->blank.remote_ranks)
        prepare(x, &mine);
    card *const all = job_allocate((size_t)peer_count(x), sizeof *all);
    exchange_cards(x, &mine, all);
    bool teams = true, lanes = true, fabric = true;
    for (int peer = 0; peer < peer_count(x); peer++) {
        if ((x->peers[peer].tag = all[peer].tag) < 0)
            x->declined = "too many communicators and persistent requests";
        teams &= all[peer].mailbox != 0;
        lanes &= all[peer].has_lane;
        fabric &= all[peer].has_fabric;
    }
    if (x->placement)
        x->placement->has_fabric = fabric;
    connect_team(x, all, teams);
    connect_lane(x, all, lanes);
    free(all);
    for (collective which = 0; !x->declined && which < COLLECTIVES; which++)
        x->brief_below[which] =
            (uint16_t)brief_limit(&job.settings, &x->can, which, x->blank.ranks);
    messenger_init(&x->blocking, x->peers, peer_count(x), x->tag, 0);
    messenger_init(&x->nonblocking, x->peers, peer_count(x), x->tag, 1);
}

context *context_open(MPI_Comm comm)
{
    context *const x = job_allocate(1, sizeof *x);
    x->comm = comm;
    x->blank = (problem){.unit = 1, .commutes = true};
    x->tag = -1;
    x->users = 1;
    if (find_peers(x))
        agree(x);
    else
        x->declined = "some ranks were spawned or belong to another job";
    pthread_mutex_lock(&lock);
    if ((x->next = open_contexts))
        x->next->previous = x;
    open_contexts = x;
    pthread_mutex_unlock(&lock);
    return x;
}

static void context_close(context *x)
{
    pthread_mutex_lock(&lock);
    *(x->previous ? &x->previous->next : &open_contexts) = x->next;
    if (x->next)
        x->next->previous = x->previous;
    pthread_mutex_unlock(&lock);
    messenger_free(&x->blocking);
    messenger_free(&x->nonblocking);
    if (x->lane)
        lane_leave(x->lane);
    if (x->team)
        team_destroy(x->team);
    job_return_tag(x->tag);
    free((void *)x->can.hints);
    free(x->placement);
    free(x->peers);
    free(x);
}

void context_retain(context *x)
{
    atomic_fetch_add(&x->users, 1);
}

void context_release(context *x)
{
    if (atomic_fetch_sub(&x->users, 1) == 1)
        context_close(x);
}

void contexts_close_all(void)
{
    for (context *x = open_contexts, *next; x; x = next) {
        next = x->next;
        context_close(x);
    }
}
