/* A peer may have left the group and reused its mailboxes, so they must not be written. A rank that
 * fails marks its own, which it then never frees, and rings the bell of each peer's process. Those
 * who hear it look for a mark that is meant for them. */
#include "exec/offload/devices/shm/alarm.h"

/* Unlike anything else that may lie where a departed peer's mailbox was. */
static uint64_t mark_for(pool_ref mailboxes)
{
    return mailboxes ^ 0xA1A2B5C3D7E9F04DU;
}

void shm_fail(device_group *g)
{
    g->failed = true;
    for (int peer = 0; peer < g->ranks; peer++) {
        const neighbour *const n = &g->neighbours[peer];
        for (size_t slot = 0; n->windows && slot < WINDOW_SLOTS; slot++)
            atomic_store(&((shared_window *)reach(&g->executor, n->windows))[slot].closed, true);
        atomic_store(&g->mailboxes[peer].alarm, mark_for(n->mailboxes));
        atomic_fetch_add((_Atomic uint64_t *)reach(&g->executor, n->bell), 1);
    }
}

bool shm_hears_alarm(device_group *g)
{
    const uint64_t rings = atomic_load(g->bell);
    for (int peer = 0; rings != g->rings_heard && peer < g->ranks; peer++) {
        const mailbox *const theirs = pool_address(g->shm->pool, mailbox_at(g, peer));
        if (theirs && atomic_load(&theirs->alarm) == mark_for(g->mailboxes_ref))
            return true;
    }
    g->rings_heard = rings;
    return false;
}
