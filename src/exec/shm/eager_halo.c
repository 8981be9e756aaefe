#include "exec/shm/eager_halo.h"

#include "algorithms/shm/neighbor.h"
#include "core/edge_blocks.h"
#include "shm/offer.h"

_Static_assert((EAGER_BYTES + CACHE_LINE + sizeof(edge_entry)) * EAGER_EDGES <= LARGEST_MESSAGE,
               "eager blocks fit one message");

static bool send_blocks(channel_call k, const problem *x, const eager_block *in)
{
    const edge_list *const to = &x->neighborhood->destinations;
    const bool personal = traits_of(x->collective)->personal;
    const partner *const end = to->partners + (personal ? to->partner_count : 1);
    const eager_block *blocks[EAGER_EDGES];
    edge_entry table[EAGER_EDGES];
    size_t count = 0, at = sizeof *table * (personal ? 0 : 1);
    for (const partner *p = to->partners; personal && p < end; p++)
        at += sizeof *table * (size_t)p->count;
    for (const partner *p = to->partners; p < end; p++)
        for (int i = 0; i < blocks_between(x, p); i++) {
            const size_t bytes = (blocks[count] = &in[personal ? p->edges[i] : 0])->bytes;
            at = round_up(at, bytes > SLOT_BYTES ? CACHE_LINE : sizeof(uint64_t));
            edge_entry e = edge_entry_for(personal ? p->rank : EVERYONE, i, bytes, at, bytes);
            e.is_last = i + 1 == blocks_between(x, p);
            e.ends_table = e.is_last && p + 1 == end;
            table[count++] = e;
            at += bytes;
        }
    const audience readers = {k.channel->neighbors, to->partner_count, NOBODY, false};
    char *const data = eager_claim(k, at, readers, 0);
    if (!data)
        return false;
    /* Backwards, since readers poll a slot's first line. */
    for (size_t i = count; i-- > 0;)
        eager_block_read(blocks[i], data + table[i].at);
    for (size_t i = count; i-- > 0;)
        ((edge_entry *)data)[i] = table[i];
    channel_publish(&k, 0, false);
    return true;
}

static bool fits(const eager_block *out, edge_run edges, size_t bytes)
{
    bool all = edges.first < edges.end;
    for (const int *edge = edges.first; edge < edges.end; edge++)
        all &= bytes <= out[*edge].bytes;
    return all;
}

/* Returns whether more is to come. A block that is lent is too long for any place here. */
static bool take_parts(const problem *x, const eager_block *out, const partner *source, message m,
                       status *outcome)
{
    size_t offset = message_block_bytes(m);
    for (const edge_entry *e = (const edge_entry *)m.data;; e++, offset = 0) {
        if (e->receiver == x->rank || e->receiver == EVERYONE) {
            const edge_run edges = edges_filled(x, source, e->block);
            if (fits(out, edges, e->block_bytes)) {
                for (const int *edge = edges.first; edge < edges.end; edge++)
                    eager_block_write(&out[*edge], offset, m.data + e->at, e->bytes);
            } else {
                *outcome = STATUS_TRUNCATED;
                if (e->is_offer && message_is_shared(m))
                    offer_decline((offer *)(m.data + e->at));
            }
            if (e->is_last)
                return false;
        }
        if (e->ends_table)
            return true;
    }
}

static status receive_blocks(channel_call k, const problem *x, const eager_block *out)
{
    const edge_list *const from = &x->neighborhood->sources;
    status outcome = STATUS_DONE;
    for (int i = 0; from->partner_count > 1 && i < from->partner_count; i++)
        channel_expect(&k, from->partners[i].rank, 0);
    for (uint32_t unfinished = (1U << from->partner_count) - 1; unfinished; k.first++) {
        for (uint32_t rest = unfinished; rest; rest &= rest - 1) {
            const int i = __builtin_ctz(rest);
            const message m = eager_read(k, from->partners[i].rank);
            if (!m.data)
                return k.channel->failure;
            if (!take_parts(x, out, &from->partners[i], m, &outcome))
                unfinished &= ~(1U << i);
        }
        if (unfinished)
            channel_finish_round(&k, 0);
    }
    return outcome;
}

static bool copy_loops(const problem *x, const eager_halo *h)
{
    const neighborhood *const n = x->neighborhood;
    bool fitted = true;
    for (int i = 0; i < loop_blocks(x); i++) {
        const eager_block *const from =
            &h->in[traits_of(x->collective)->personal ? n->destinations.self.edges[i] : 0];
        const edge_run edges = edges_filled(x, &n->sources.self, (size_t)i);
        const bool has_room = fits(h->out, edges, from->bytes);
        for (const int *edge = edges.first; has_room && edge < edges.end; edge++)
            eager_block_copy(&h->out[*edge], from);
        fitted &= has_room;
    }
    return fitted;
}

status eager_halo_run(team *t, const problem *x, const eager_halo *h)
{
    channel *const c = &t->blocking;
    const edge_list *const to = &x->neighborhood->destinations;
    if (c->failure != STATUS_DONE || (to->partner_count && !c->neighbors && !list_neighbors(c, to)))
        return c->failure;
    const channel_call k = channel_begin(c, x->collective, 0, 0);
    if (to->partner_count && !send_blocks(k, x, h->in))
        return c->failure;
    const bool fitted = copy_loops(x, h);
    const status outcome = receive_blocks(k, x, h->out);
    channel_end(c);
    return fitted || outcome != STATUS_DONE ? outcome : STATUS_TRUNCATED;
}
