#include "core/relays.h"

#include <stdlib.h>

circle relays_circle(const neighborhood *n, const placement *where, int *ranks)
{
    circle mine = {ranks, 0};
    for (int i = 0; i < n->sources.partner_count; i++) {
        const int rank = n->sources.partners[i].rank;
        if (where->node_of[rank] == where->node_of[n->sources.self.rank] &&
            find_partner(&n->destinations, rank))
            ranks[mine.count++] = rank;
    }
    return mine;
}

typedef struct {
    int partner, reach;
    int turn; /* among equals. It differs from sender to sender, which spreads the work */
} contender;

static int by_merit(const void *left, const void *right)
{
    const contender *const a = left, *const b = right;
    return a->reach != b->reach ? b->reach - a->reach
           : a->turn != b->turn ? a->turn - b->turn
                                : a->partner - b->partner;
}

static contender assess(const neighborhood *n, const placement *where, int i, circle around)
{
    const int rank = n->destinations.partners[i].rank, node = where->node_of[rank];
    const int size = node_size(where, node), own = where->position_of[n->sources.self.rank] % size;
    contender c = {i, 0, (where->position_of[rank] - where->first[node] + size - own) % size};
    for (int j = 0; j < around.count; j++)
        c.reach += is_mutual_across_nodes(n, where, around.ranks[j]);
    return c;
}

static size_t section_bytes(const partner *p)
{
    return SECTION_BYTES + (size_t)p->count * BLOCK_LABEL_BYTES;
}

/* Gives it all of its circle who have no relay yet. */
static void appoint(neighborhood *n, const placement *where, partner *relay, circle around)
{
    for (int j = 0; j < around.count; j++) {
        partner *const p = find_partner(&n->destinations, around.ranks[j]);
        if (!is_mutual_across_nodes(n, where, around.ranks[j]) || p->relay != NOBODY)
            continue;
        p->relay = relay->relay = relay->rank;
        relay->header_bytes += section_bytes(p);
    }
    relay->header_bytes += section_bytes(relay);
}

bool relays_choose(neighborhood *n, const placement *where, const circle *circles,
                   relay_choice *choices)
{
    partner *const partners = n->destinations.partners;
    const int count = n->destinations.partner_count;
    contender *const contenders = malloc(((size_t)count + 1) * sizeof *contenders);
    if (!contenders)
        return false;
    for (int i = 0; i < count; i++)
        contenders[i] = assess(n, where, i, circles[i]);
    qsort(contenders, (size_t)count, sizeof *contenders, by_merit);
    for (const contender *c = contenders; c < contenders + count && c->reach; c++)
        if (partners[c->partner].relay == NOBODY)
            appoint(n, where, &partners[c->partner], circles[c->partner]);
    for (int i = 0; i < count; i++)
        choices[i] = (relay_choice){partners[i].relay, partners[i].header_bytes};
    free(contenders);
    return true;
}

void relays_follow(neighborhood *n, int source, relay_choice choice)
{
    partner *const p = find_partner(&n->sources, source);
    partner *const relay = find_partner(&n->sources, (int)choice.relay);
    p->relay = (int)choice.relay;
    p->header_bytes = choice.header_bytes;
    if (relay)
        relay->relayed++;
}
