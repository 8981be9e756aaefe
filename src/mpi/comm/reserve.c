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
    free(r);
}

/* One lapses by its age alone, since ranks differ in which other children they belong to. */
reserve *reserve_for(reserves *r, uint64_t members)
{
    reserve *found = NULL;
    for (size_t i = 0; i < CHILDREN_REMEMBERED; i++) {
        reserve *const old = r->recent[i];
        if (old && old->members == members && r->children - old->child <= CHILDREN_REMEMBERED) {
            found = old;
            r->recent[i] = NULL;
        }
    }
    reserve **const place = &r->recent[r->children % CHILDREN_REMEMBERED];
    discard(*place);
    *place = found ? found : job_allocate(1, sizeof **place);
    (*place)->members = members;
    (*place)->child = r->children;
    return *place;
}

void reserves_free(reserves *r)
{
    for (size_t i = 0; i < CHILDREN_REMEMBERED; i++)
        discard(r->recent[i]);
}
