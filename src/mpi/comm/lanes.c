#include "mpi/comm/lanes.h"

#include <stdlib.h>

void lanes_init(lanes *l, const address *peers, int peer_count, int tag, unsigned count)
{
    l->peers = peers;
    l->peer_count = peer_count;
    l->tag = tag;
    l->count = count;
}

/* Each collective counts for itself, so that a stray call does not upset the others. */
unsigned lanes_assign(lanes *l, collective which)
{
    return (l->calls[which]++ + (unsigned)which) % l->count;
}

static status make_messenger(lanes *l)
{
    messenger *const m = malloc(sizeof *m);
    if (!m)
        return STATUS_NO_MEMORY;
    messenger_init(m, l->peers, l->peer_count, l->tag, TAGS_NONBLOCKING);
    m->is_polled = true;
    l->messengers[l->made++] = l->messengers[0];
    l->messengers[l->idle++] = m;
    return STATUS_DONE;
}

status lanes_take(lanes *l, unsigned lane, messenger **taken)
{
    if (l->failure == STATUS_DONE && !l->idle)
        l->failure = make_messenger(l);
    if (l->failure != STATUS_DONE)
        return l->failure;
    *taken = l->messengers[--l->idle];
    messenger_turn_to(*taken, TAGS_NONBLOCKING + (int)lane * TAGS_PER_LANE, &l->sequences[lane]);
    return STATUS_DONE;
}

void lanes_give_back(lanes *l, messenger *m)
{
    unsigned place = l->idle;
    while (l->messengers[place] != m)
        place++;
    l->messengers[place] = l->messengers[l->idle];
    l->messengers[l->idle++] = m;
    if (l->failure == STATUS_DONE)
        l->failure = m->runner ? runner_failure(m->runner) : STATUS_NO_MEMORY;
}

void lanes_free(lanes *l)
{
    for (unsigned i = 0; i < l->made; i++) {
        messenger_free(l->messengers[i]);
        free(l->messengers[i]);
    }
}
