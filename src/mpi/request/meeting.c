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
    context *context;
    meeting_call calls[MOST_CALLS];
    atomic_int unfinished;
    _Atomic status outcome;
    endpoint mine, all[];
} meeting;

static void ended(work *w, status outcome)
{
    meeting *const m = ((meeting_call *)w)->meeting;
    if (outcome != STATUS_DONE)
        m->outcome = outcome;
    work_destroy(w);
    if (atomic_fetch_sub(&m->unfinished, 1) > 1)
        return;
    m->context->failure = m->outcome;
    context_connect(m->context, m->outcome == STATUS_DONE ? m->all : NULL);
    context_release(m->context);
    free(m);
}

static void describe(meeting *m, size_t i, collective which, int root, endpoint *endpoints,
                     int count)
{
    context *const parent = m->context->parent;
    meeting_call *const e = &m->calls[i];
    e->call = (call){parent->blank, .in = packed_buffer(&m->mine), .out = packed_buffer(endpoints)};
    e->call.problem.collective = which;
    e->call.problem.root = root;
    e->call.problem.bytes = (size_t)count * sizeof(endpoint);
    e->call.problem.remote_bytes =
        which == ALLGATHER && parent->blank.remote_ranks ? sizeof(endpoint) : 0;
    e->choice = (choice){PATH_NODE, .method = flat_method(which)};
    if (!parent->can.node)
        choose_plan(&e->choice, &job.settings, &parent->can, &e->call, NONBLOCKING);
    e->meeting = m;
    work_init(&e->work, parent, &e->call, &e->choice, ended);
}

context *context_open_later(context *parent, path wanted)
{
    const int ranks = parent->blank.ranks, remote = parent->blank.remote_ranks;
    meeting *const m = calloc(1, sizeof *m + (size_t)(ranks + remote) * sizeof(endpoint));
    context *const x = m ? context_prepare_like(parent, wanted, &m->mine) : NULL;
    if (!x) {
        free(m);
        return NULL;
    }
    context_retain(m->context = x);
    const int count = remote ? MOST_CALLS : 1;
    m->unfinished = count;
    describe(m, 0, ALLGATHER, 0, m->all + (remote ? ranks : 0), 1);
    if (remote) {
        const bool hears_first = context_group_is_first(parent);
        describe(m, hears_first ? 1 : 2, BCAST, 0, m->all, ranks);
        describe(m, hears_first ? 2 : 1, BCAST, parent->blank.rank ? ROOT_IS_BESIDE_ME : ROOT_IS_ME,
                 m->all + ranks, remote);
    }
    for (int i = 0; i < count; i++)
        work_start(&m->calls[i].work);
    return x;
}
