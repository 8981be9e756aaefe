#include "mpi/comm/recycling.h"

#include "mpi/host/job.h"

/* A parent's first few children are not worth an agreement. */
enum { KEPT = 4, FRESH_CHILDREN = 2 };

typedef struct {
    context *context; /* or NULL */
    MPI_Group group;
} spare;

static spare spares[KEPT];
static size_t oldest;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void discard(spare s)
{
    if (!s.context)
        return;
    PMPI_Group_free(&s.group);
    context_release(s.context);
}

/* A plan may have left a stray message under the context's tags, and the two options count by them.
 */
static bool is_as_new(const context *x)
{
    return x->can.node && !x->declined && !x->can.hints && !x->blocking.runner && !x->lanes.made &&
           !job.has_session && !job.settings.check && job.settings.timeout <= 0;
}

MPI_Group recycling_prepare(const context *x)
{
    MPI_Group group = MPI_GROUP_NULL;
    if (is_as_new(x) && !has_topology(x->comm))
        PMPI_Comm_group(x->comm, &group);
    return group;
}

void recycling_keep(context *x, MPI_Group group)
{
    pthread_mutex_lock(&lock);
    size_t place = 0;
    while (place < KEPT && spares[place].context)
        place++;
    place = place < KEPT ? place : oldest++ % KEPT;
    const spare old = spares[place];
    spares[place] = (spare){x, group};
    pthread_mutex_unlock(&lock);
    discard(old);
}

/* One that nothing else uses any more. */
static spare take_like(MPI_Comm comm)
{
    MPI_Group group;
    spare found = {0};
    PMPI_Comm_group(comm, &group);
    pthread_mutex_lock(&lock);
    for (spare *s = spares; s < spares + KEPT && !found.context; s++) {
        int likeness = MPI_UNEQUAL;
        if (s->context && s->context->users == 1)
            PMPI_Group_compare(group, s->group, &likeness);
        if (likeness == MPI_IDENT) {
            found = *s;
            s->context = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
    PMPI_Group_free(&group);
    return found;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* These add up to 0 if all of a context's ranks hold it, and have made the same calls on it. */
static uint64_t vote_for(const context *x)
{
    const channel *const channels[] = {&x->team->blocking, &x->team->nonblocking};
    uint64_t state = mix(mix(1, (uint64_t)x->peers[0].world_rank), channels[0]->peers[0].box->salt);
    state = mix(state, x->spares.left);
    for (size_t i = 0; i < LENGTH(channels); i++)
        state = mix(mix(state, channels[i]->last_call), channels[i]->history);
    return mix(state, (uint64_t)x->blank.rank) -
           mix(state, (uint64_t)((x->blank.rank + 1) % x->blank.ranks));
}

context *recycling_find(context *parent, MPI_Comm made)
{
    if (!parent->can.node || parent->reserves.children <= FRESH_CHILDREN)
        return NULL;
    spare s = made == MPI_COMM_NULL || has_topology(made) ? (spare){0} : take_like(made);
    context *const x = s.context;
    const bool is_sound = x && is_as_new(x) && x->team->blocking.failure == STATUS_DONE &&
                          x->team->nonblocking.failure == STATUS_DONE;
    const ballot sum = team_vote(
        parent->team, (ballot){is_sound ? vote_for(x) : 0, made != MPI_COMM_NULL && !is_sound});
    if (sum.digest || sum.objections) {
        /* A rank that kept one more than the others would never fall into step again. */
        for (; s.context; s = take_like(made))
            discard(s);
        return NULL;
    }
    if (x) {
        PMPI_Group_free(&s.group);
        x->comm = made;
        x->gpu_calls.count = x->gpu_calls.staged_long = x->gpu_calls.on_host = 0;
    }
    return x;
}

void recycling_stop(void)
{
    for (spare *s = spares; s < spares + KEPT; s->context = NULL, s++)
        discard(*s);
}
