#include "exec/shm/eager_call.h"

#include "algorithms/shm/stream.h"

static inline bool needs_table(const coll_traits *traits, int ranks)
{
    return traits->personal && traits->uneven && ranks > 2;
}

static bool send_table(team *t, channel_call k, const eager_block *in, size_t window)
{
    _Static_assert(LARGEST_MESSAGE / FAN_IN > 2 * EAGER_BYTES, "eager blocks fit one message");
    const size_t others = (size_t)t->ranks - 1;
    table_entry table[FAN_IN];
    size_t at = others * sizeof *table;
    for (size_t i = 0; i < others; i++) {
        const size_t bytes = in[i + ((int)i >= t->rank)].bytes;
        at = place_in_message(at, bytes, false);
        table[i] = (table_entry){bytes, (uint32_t)at, EAGER_BYTES, false};
        at += bytes;
    }
    char *const data = eager_claim(k, at, team_ranks(t, 0, t->ranks), window);
    if (!data)
        return false;
    for (size_t i = 0; i < others; i++) {
        ((table_entry *)data)[i] = table[i];
        eager_block_read(&in[i + ((int)i >= t->rank)], data + table[i].at);
    }
    channel_publish(&k, 0, false);
    return true;
}

/* Returns whether it has found room. */
ALWAYS_INLINE bool send_blocks(team *t, channel_call k, const eager_call *e, size_t window)
{
    const coll_traits *const traits = traits_of(e->packed.collective);
    const rank_span to = receivers_from(e->packed.collective, e->packed.root, t->rank, t->ranks);
    if (!has_others(to, t->rank))
        return true;
    if (needs_table(traits, t->ranks))
        return send_table(t, k, e->in, window);
    const size_t count = traits->personal ? (size_t)t->ranks - 1 : 1;
    const size_t bytes = e->in[traits->personal && t->rank == 0].bytes;
    char *const data = eager_claim(k, count * bytes, team_ranks(t, to.first, to.end), window);
    if (!data)
        return false;
    for (size_t i = 0; i < count; i++)
        eager_block_read(&e->in[i + (traits->personal && (int)i >= t->rank)], data + i * bytes);
    channel_publish(&k, bytes, false);
    return true;
}

void eager_copy_with_gaps(const eager_block *to, const eager_block *from)
{
    char packed[EAGER_BYTES];
    eager_block_read(from, packed);
    buffer_write(&(buffer){.base = to->base, .layout = to->layout}, 0, from->bytes, packed);
}

/* All that is sent has been copied before anything is written, so the buffers may overlap. Returns
 * whether the block fitted. */
ALWAYS_INLINE bool copy_own(int me, const eager_call *e)
{
    const coll_traits *const traits = traits_of(e->packed.collective);
    const eager_block *const from = &e->in[traits->personal ? me : 0];
    const eager_block *const to = &e->out[traits->collects ? me : 0];
    if (from->bytes <= to->bytes)
        eager_block_copy(to, from);
    return from->bytes <= to->bytes || !to->bytes;
}

ALWAYS_INLINE const eager_block *place_for(const eager_call *e, int sender)
{
    return &e->out[traits_of(e->packed.collective)->collects ? sender : 0];
}

/* Likewise. */
ALWAYS_INLINE bool receive_block(channel_call k, const eager_call *e, int sender)
{
    const coll_traits *const traits = traits_of(e->packed.collective);
    const eager_block *const place = place_for(e, sender);
    const message m = place->bytes ? eager_read(k, sender) : (message){0};
    if (!m.data)
        return true;
    const size_t mine = among_others(k.channel->rank, sender);
    size_t bytes = message_block_bytes(m), at = traits->personal ? mine * bytes : 0;
    if (needs_table(traits, k.channel->ranks)) {
        bytes = ((const table_entry *)m.data)[mine].block_bytes;
        at = ((const table_entry *)m.data)[mine].at;
    }
    if (bytes <= place->bytes)
        eager_block_write(place, 0, m.data + at, bytes);
    return bytes <= place->bytes;
}

ALWAYS_INLINE bool receives_own(rank_span senders, int me)
{
    return senders.first <= me && me < senders.end;
}

/* All but this rank's own. */
ALWAYS_INLINE bool receive_blocks(channel_call k, const eager_call *e, rank_span senders)
{
    bool fitted = true;
    for (int sender = senders.first; senders.end - senders.first > 2 && sender < senders.end;
         sender++)
        channel_expect(&k, sender, 0);
    for (int sender = senders.first; sender < senders.end; sender++)
        fitted &= sender == k.channel->rank || receive_block(k, e, sender);
    return fitted;
}

__attribute__((noinline)) static status sum_with_gaps(team *t, const eager_call *e)
{
    _Alignas(CACHE_LINE) char in[EAGER_BYTES], out[EAGER_BYTES];
    packed_call p = e->packed;
    const size_t blocks = traits_of(p.collective)->personal ? (size_t)t->ranks : 1;
    eager_block_read(&(eager_block){(char *)p.in, e->gaps, blocks * p.bytes}, in);
    p.in = in;
    p.out = out;
    p.in_place = false;
    const status outcome = eager_run(t, &p);
    if (outcome == STATUS_DONE && senders_to(p.collective, p.root, t->rank, t->ranks).end)
        eager_block_write(&(eager_block){e->packed.out, e->gaps, p.bytes}, 0, out, p.bytes);
    return outcome;
}

status eager_call_run(team *t, const eager_call *e)
{
    const packed_call *const p = &e->packed;
    channel *const c = &t->blocking;
    if (!moves_blocks(p->collective))
        return e->gaps ? sum_with_gaps(t, e) : eager_run(t, p);
    if (c->failure != STATUS_DONE)
        return c->failure;
    const channel_call k = channel_begin(c, p->collective, (unsigned)p->root, 0);
    const rank_span senders = senders_to(p->collective, p->root, t->rank, t->ranks);
    if (!send_blocks(t, k, e, 0))
        return c->failure;
    bool fitted = !receives_own(senders, t->rank) || copy_own(t->rank, e);
    fitted &= receive_blocks(k, e, senders);
    channel_end(c);
    return fitted ? c->failure : STATUS_TRUNCATED;
}

/* ---- Requests ---- */

static progress send_step(transfer *x)
{
    team *const t = x->flow.team;
    const eager_call *const e = &((eager_transfer *)x)->call;
    const packed_call *const p = &e->packed;
    if (moves_blocks(p->collective)) {
        if (!send_blocks(t, x->call, e, x->window))
            return STALLED;
        if (receives_own(x->flow.senders, t->rank) && !copy_own(t->rank, e))
            x->outcome = STATUS_TRUNCATED;
    } else if (has_others(receivers_from(p->collective, p->root, t->rank, t->ranks), t->rank) &&
               !(x->claimed = (char *)eager_send(t, p, x->call, x->window))) {
        return STALLED;
    }
    return ENDED;
}

static progress receive_step(transfer *x)
{
    const eager_call *const e = &((eager_transfer *)x)->call;
    const bool moves = moves_blocks(e->packed.collective);
    const rank_span senders = x->flow.senders;
    if (x->is_sending)
        return STALLED;
    for (int sender; (sender = senders.first + x->cursor) < senders.end; x->cursor++)
        if (sender != x->flow.team->rank && (!moves || place_for(e, sender)->bytes) &&
            !channel_read(&x->call, sender, 0).data)
            return STALLED;
    if (!moves)
        x->outcome = eager_receive_all(x->call, &e->packed, x->claimed);
    else if (!receive_blocks(x->call, e, senders))
        x->outcome = STATUS_TRUNCATED;
    return ENDED;
}

void eager_begin_steps(transfer *x, team *t, const shm_steps *steps, collective which, int root)
{
    x->call = channel_begin(&t->nonblocking, which, (unsigned)root, 0);
    x->flow.team = t;
    x->steps = steps;
    x->is_sending = x->is_receiving = true;
    x->window = EAGER_WINDOW;
    x->outcome = STATUS_DONE;
    x->cursor = 0;
    x->withdraws = false;
    x->scratch = x->offers = NULL;
    x->stopwatch.contest = NULL;
}

void eager_begin(eager_transfer *x, team *t)
{
    static const shm_steps steps = {send_step, receive_step, .protocol = 0};
    const packed_call *const p = &x->call.packed;
    eager_begin_steps(&x->transfer, t, &steps, p->collective, p->root);
    x->transfer.flow.senders = senders_to(p->collective, p->root, t->rank, t->ranks);
}

static bool list_blocks(eager_block *list, const blocks *side, int count)
{
    for (int peer = 0; peer < count; peer++) {
        const range block = block_of(side, peer);
        list[peer] = (eager_block){.bytes = block.bytes};
        if (block.bytes > EAGER_BYTES ||
            (block.bytes && !(list[peer].base = buffer_address(side->data, block.at, block.bytes))))
            return false;
    }
    return true;
}

bool eager_call_from(eager_call *e, team *t, const call *c)
{
    const problem *const x = &c->problem;
    const coll_traits *const traits = traits_of(x->collective);
    if (is_neighborhood(x->collective) || t->ranks > FAN_IN || c->spare)
        return false;
    e->packed = (packed_call){x->collective, x->in_place ? c->out.base : c->in.base,
                              c->out.base,   x->bytes,
                              x->unit,       x->root,
                              x->in_place,   .kernel = c->reducer ? c->reducer->kernel : NULL};
    e->gaps = NULL;
    if (x->collective == REDUCE_SCATTER) {
        e->packed.bytes = problem_longest_block(x);
        if (e->packed.bytes * (size_t)t->ranks != x->bytes)
            return false;
    }
    if (!moves_blocks(x->collective))
        return !traits->reduces ||
               (e->packed.kernel && x->bytes && e->packed.bytes <= EAGER_BYTES &&
                eager_takes(&e->packed) && buffer_is_packed(&c->in) && buffer_is_packed(&c->out));
    flow f;
    flow_describe(&f, t, c);
    const bool sends = f.receivers.end > 0, receives = f.senders.end > 0;
    return !x->in_place && (!sends || list_blocks(e->in, &f.in, traits->personal ? t->ranks : 1)) &&
           (!receives || list_blocks(e->out, &f.out, traits->collects ? t->ranks : 1));
}
