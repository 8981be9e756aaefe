#include "mpi/request/meeting.h"

#include "mpi/host/job.h"
#include "mpi/request/work.h"
#include "select/shm.h"

#include <stdlib.h>

/* Between groups an allgather brings the other group's endpoints, and then each group's first rank
 * returns them. A context's plans run in order, so all three are started at once. */
enum { MOST_CALLS = 3 };

typedef struct {
    work work; /* first, so that its function can find the rest */
    call call;
    choice choice;
    struct meeting *meeting;
} meeting_call;

typedef struct meeting {
    context *parent, *contexts[LARGEST_RESERVE];
    size_t count;
    meeting_call calls[MOST_CALLS];
    atomic_int unfinished;
    _Atomic status outcome;
    endpoint mine[LARGEST_RESERVE], all[];
} meeting;

static void ended(work *w, status outcome)
{
    meeting *const m = ((meeting_call *)w)->meeting;
    if (outcome != STATUS_DONE)
        m->outcome = outcome;
    work_destroy(w);
    if (atomic_fetch_sub(&m->unfinished, 1) > 1)
        return;
    for (size_t i = 0; i < m->count; i++) {
        m->contexts[i]->failure = m->outcome;
        context_connect(m->contexts[i], m->outcome == STATUS_DONE ? m->all + i : NULL, m->count);
        context_release(m->contexts[i]);
    }
    context_release(m->parent);
    free(m);
}

static void describe(meeting *m, size_t i, collective which, int root, endpoint *endpoints,
                     int count)
{
    context *const parent = m->parent;
    meeting_call *const e = &m->calls[i];
    e->call = (call){parent->blank, .in = packed_buffer(m->mine), .out = packed_buffer(endpoints)};
    e->call.problem.collective = which;
    e->call.problem.root = root;
    e->call.problem.bytes = (size_t)count * m->count * sizeof(endpoint);
    e->call.problem.remote_bytes =
        which == ALLGATHER && parent->blank.remote_ranks ? e->call.problem.bytes : 0;
    e->choice = (choice){PATH_NODE, .method = flat_method(which)};
    if (!parent->can.node)
        choose_plan(&e->choice, &job.settings, &parent->can, &e->call, NONBLOCKING);
    e->meeting = m;
    work_init(&e->work, parent, &e->call, &e->choice, ended);
}

static bool prepare_all(meeting *m, context *parent, path wanted, size_t count)
{
    while (m->count < count &&
           (m->contexts[m->count] = context_prepare_like(parent, wanted, &m->mine[m->count])))
        m->count++;
    for (size_t i = 0; m->count < count && i < m->count; i++) {
        context_enlist(m->contexts[i]);
        context_release(m->contexts[i]);
    }
    return m->count == count;
}

/* The caller is the first user of each context. False without memory. */
static bool meet(context *parent, path wanted, context **contexts, size_t count)
{
    const int ranks = parent->blank.ranks, remote = parent->blank.remote_ranks;
    const int calls = remote ? MOST_CALLS : 1;
    meeting *const m = calloc(1, sizeof *m + (size_t)(ranks + remote) * count * sizeof(endpoint));
    if (!m || !prepare_all(m, parent, wanted, count)) {
        free(m);
        return false;
    }
    endpoint *const theirs = m->all + (size_t)ranks * count;
    context_retain(m->parent = parent);
    m->unfinished = calls;
    for (size_t i = 0; i < count; i++)
        context_retain(contexts[i] = m->contexts[i]);
    describe(m, 0, ALLGATHER, 0, remote ? theirs : m->all, 1);
    if (remote) {
        const bool hears_first = context_group_is_first(parent);
        describe(m, hears_first ? 1 : 2, BCAST, 0, m->all, ranks);
        describe(m, hears_first ? 2 : 1, BCAST, parent->blank.rank ? ROOT_IS_BESIDE_ME : ROOT_IS_ME,
                 theirs, remote);
    }
    for (int i = 0; i < calls; i++)
        work_start(&m->calls[i].work);
    return true;
}

static context *take_spare(context *parent)
{
    const size_t count = smaller(larger(2 * parent->spares.made, 1), LARGEST_RESERVE);
    const path usual = parent->can.node ? PATH_NODE : PATH_P2P;
    if (!parent->spares.left && meet(parent, usual, parent->spares.contexts, count))
        parent->spares.left = parent->spares.made = count;
    return parent->spares.left ? parent->spares.contexts[--parent->spares.left] : NULL;
}

context *context_open_later(context *parent, collective which, path wanted)
{
    context *x = NULL;
    /* Ranks that differ on the size might want different paths, and a device's queues are scarce.
     */
    if (!may_use_device(&job.settings, &parent->can, which) &&
        (parent->can.node || wanted == PATH_P2P))
        x = take_spare(parent);
    else
        meet(parent, wanted, &x, 1);
    if (x)
        context_enlist(x);
    return x;
}
