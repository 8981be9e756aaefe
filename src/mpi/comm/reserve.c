#include "mpi/comm/reserve.h"

#include "mpi/host/job.h"

#include <stdlib.h>

void holdings_release(holdings h)
{
    if (h.offload_queue)
        offload_queue_leave(h.offload_queue);
    if (h.team)
        team_destroy(h.team);
    job_return_tags(h.tag);
}

static void discard(reserve *r)
{
    if (!r)
        return;
    while (r->taken < r->count)
        holdings_release(r->own[r->taken++]);
    free(r->all);
    free(r->members);
    free(r);
}

static reserve *make(const address *peers, int ranks)
{
    reserve *const r = job_allocate(1, sizeof *r);
    r->members = job_allocate((size_t)ranks, sizeof *r->members);
    for (; r->ranks < ranks; r->ranks++)
        r->members[r->ranks] = peers[r->ranks].world_rank;
    return r;
}

static bool has_members(const reserve *r, const address *peers, int ranks)
{
    for (int rank = 0; r->ranks == ranks && rank < ranks; rank++)
        if (r->members[rank] != peers[rank].world_rank)
            return false;
    return r->ranks == ranks;
}

/* One lapses by its age alone, since ranks differ in which other children they belong to. */
reserve *reserve_for(reserves *r, const address *peers, int ranks)
{
    reserve *found = NULL;
    for (size_t i = 0; i < CHILDREN_REMEMBERED; i++) {
        reserve *const old = r->recent[i];
        if (old && r->children - old->child <= CHILDREN_REMEMBERED &&
            has_members(old, peers, ranks)) {
            found = old;
            r->recent[i] = NULL;
        }
    }
    reserve **const place = &r->recent[r->children % CHILDREN_REMEMBERED];
    discard(*place);
    *place = found ? found : make(peers, ranks);
    (*place)->child = r->children;
    return *place;
}

void reserves_free(reserves *r)
{
    for (size_t i = 0; i < CHILDREN_REMEMBERED; i++)
        discard(r->recent[i]);
}
