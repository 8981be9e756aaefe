#include "exec/shm/eager_halo.h"

#include "algorithms/shm/neighbor.h"
#include "core/edge_blocks.h"
#include "shm/offer.h"

_Static_assert((EAGER_BYTES + CACHE_LINE + sizeof(edge_entry)) * EAGER_EDGES <= LARGEST_MESSAGE,
               "eager blocks fit one message");

/* Returns whether it has found room. */
ALWAYS_INLINE bool send_blocks(channel_call k, const problem *x, const eager_block *in,
                               size_t window)
{
    const edge_list *const to = &x->neighborhood->destinations;
    if (!to->partner_count || (!k.channel->neighbors && !list_neighbors(k.channel, to)))
        return !to->partner_count;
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
    char *const data = eager_claim(k, at, readers, window);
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
    if (c->failure != STATUS_DONE)
        return c->failure;
    const channel_call k = channel_begin(c, x->collective, 0, 0);
    if (!send_blocks(k, x, h->in, 0))
        return c->failure;
    const bool fitted = copy_loops(x, h);
    const status outcome = receive_blocks(k, x, h->out);
    channel_end(c);
    return fitted || outcome != STATUS_DONE ? outcome : STATUS_TRUNCATED;
}

/* ---- Requests ---- */

static progress send_step(transfer *x)
{
    const halo_transfer *const h = (halo_transfer *)x;
    if (!send_blocks(x->call, &h->edges, h->blocks.in, x->window))
        return STALLED;
    if (!copy_loops(&h->edges, &h->blocks))
        x->outcome = STATUS_TRUNCATED;
    return ENDED;
}

static progress receive_step(transfer *x)
{
    const halo_transfer *const h = (halo_transfer *)x;
    const partner *const sources = h->edges.neighborhood->sources.partners;
    uint64_t *const missing = x->is_missing, *const more = x->has_more;
    if (x->is_sending)
        return STALLED;
    for (uint64_t rest = *missing; rest; rest &= rest - 1) {
        const int i = __builtin_ctzll(rest);
        const message m = channel_read(&x->call, sources[i].rank, x->received);
        if (!m.data)
            continue;
        *more |= (uint64_t)take_parts(&h->edges, h->blocks.out, &sources[i], m, &x->outcome) << i;
        *missing &= ~((uint64_t)1 << i);
    }
    if (*missing)
        return STALLED;
    *missing = *more;
    *more = 0;
    return transfer_end_round(x, x->received, !*missing);
}

void eager_halo_begin(halo_transfer *x, team *t)
{
    static const shm_steps steps = {send_step, receive_step, .protocol = 0};
    eager_begin_steps(&x->transfer, t, &steps, x->edges.collective, 0);
    x->transfer.received = 0;
    x->transfer.is_missing[0] = (1U << x->edges.neighborhood->sources.partner_count) - 1;
    x->transfer.has_more[0] = 0;
}

static bool list_edges(eager_block *list, const buffer *b, const problem *x, int degree,
                       edge_block (*block_at)(const problem *, int))
{
    for (int edge = 0; edge < degree; edge++) {
        const edge_block one = block_at(x, edge);
        if (edge == EAGER_EDGES || one.bytes > EAGER_BYTES)
            return false;
        list[edge] = (eager_block){.bytes = one.bytes};
        if (one.bytes && !(list[edge].base = buffer_address(b, one.at, one.bytes)))
            return false;
    }
    return true;
}

bool eager_halo_from(eager_halo *h, const call *c)
{
    const problem *const x = &c->problem;
    return is_neighborhood(x->collective) &&
           list_edges(h->in, &c->in, x, x->neighborhood->destinations.degree, block_to_send) &&
           list_edges(h->out, &c->out, x, x->neighborhood->sources.degree, place_to_fill);
}
