/* Collectives that pass data along a team's hierarchy, so that no rank reads from, or is read by,
 * more than a few others. For teams past FAN_IN ranks. */
#include "shm/transfer.h"

static int neighbour_count(const hierarchy *h)
{
    return h->children + (h->parent != NOBODY);
}

static audience neighbours(const hierarchy *h, int except)
{
    return (audience){h->neighbours, neighbour_count(h), (int16_t)except, false};
}

/* Passes on a message that has come from one neighbour to the others. */
static bool pass_on(transfer *x, const hierarchy *h, int source, size_t round, message m,
                    size_t bytes)
{
    if (neighbour_count(h) == 1)
        return true;
    char *const copy = transfer_claim(x, round, bytes, neighbours(h, source));
    if (!copy)
        return false;
    copy_bytes(copy, m.data, bytes);
    channel_publish(&x->call, message_block_bytes(m), message_is_marked(m));
    return true;
}

static progress end_round(transfer *x, size_t last_round, bool is_last)
{
    if (is_last)
        return ENDED;
    channel_finish_round(&x->call, last_round);
    x->received++;
    x->stage = 0;
    return MOVED;
}

/* Each rank follows the root's size, whatever room it has itself. */
static progress bcast(transfer *x)
{
    const flow *const f = &x->flow;
    const hierarchy *const h = &f->team->trees[BY_PLACE];
    const int me = f->team->rank, root = f->senders.first;
    const int source = me == root ? NOBODY : hierarchy_toward(h, me, root);
    const message m = me == root ? (message){0} : channel_read(&x->call, source, x->received);
    if (me != root && !m.data)
        return STALLED;
    const size_t bytes = me == root ? f->longest : message_block_bytes(m);
    const range part = fragment_of((range){0, bytes}, fragment_bytes(x, bytes, false), x->received);
    if (me == root) {
        char *const first = transfer_claim(x, x->received, part.bytes, neighbours(h, NOBODY));
        if (!first)
            return STALLED;
        flow_fill(f, x->call.channel, part, first);
        channel_publish(&x->call, bytes, false);
    } else if (!pass_on(x, h, source, x->received, m, part.bytes)) {
        return STALLED;
    } else if (bytes > f->longest) {
        x->outcome = STATUS_TRUNCATED;
    } else {
        flow_deliver(f, part, m.data);
    }
    return end_round(x, x->received, part.at + part.bytes == bytes);
}

/* Data climbs in round `up`. The top's message belongs to the round after, in which it descends.
 * NULL until the children's messages have come, and there is room. */
static char *claim_upward(transfer *x, const hierarchy *h, size_t up, size_t bytes)
{
    const flow *const f = &x->flow;
    for (int child = 0; !x->cursor && child < h->children; child++)
        channel_expect(&x->call, h->neighbours[child], up);
    for (; x->cursor < h->children; x->cursor++)
        if (!channel_read_exactly(&x->call, h->neighbours[x->cursor], up, f->longest).data)
            return NULL;
    x->cursor = 0;
    if (h->parent != NOBODY)
        return transfer_claim(x, up, bytes, team_ranks(f->team, h->parent, h->parent + 1));
    return transfer_claim(x, up + 1, bytes,
                          f->mutual ? neighbours(h, NOBODY)
                                    : team_ranks(f->team, f->receivers.first, f->receivers.end));
}

/* The top's message, at a receiver below it. NULL until it has come, and has been passed on. */
static const char *read_result(transfer *x, const hierarchy *h, size_t down, size_t bytes)
{
    const int source = x->flow.mutual ? h->parent : h->row[0];
    const message m = channel_read_exactly(&x->call, source, down, x->flow.longest);
    if (m.data && message_is_marked(m))
        x->outcome = STATUS_TRUNCATED;
    return m.data && (!x->flow.mutual || pass_on(x, h, source, down, m, bytes)) ? m.data : NULL;
}

enum { CLIMBING, DESCENDING };

/* Barrier, reduce and allreduce. */
static progress sum(transfer *x)
{
    const flow *const f = &x->flow;
    const hierarchy *const h = &f->team->trees[x->whole->problem.commutes ? BY_PLACE : BY_RANK];
    const range part =
        fragment_of((range){0, f->longest}, fragment_bytes(x, f->longest, false), x->received);
    const size_t up = 2 * x->received;
    const bool receives = f->senders.end > 0;
    if (x->stage == CLIMBING) {
        char *const total = claim_upward(x, h, up, part.bytes);
        if (!total)
            return STALLED;
        buffer_read(f->in.data, part.at, part.bytes, total);
        for (int child = 0; part.bytes && child < h->children; child++)
            combine(f->reducer, total, total, channel_read(&x->call, h->neighbours[child], up).data,
                    part.bytes);
        if (receives && h->parent == NOBODY)
            flow_deliver(f, part, total);
        channel_publish(&x->call, f->longest, false);
        x->stage = DESCENDING;
    }
    if (receives && h->parent != NOBODY) {
        const char *const result = read_result(x, h, up + 1, part.bytes);
        if (!result)
            return STALLED;
        flow_deliver(f, part, result);
    }
    return end_round(x, up + 1, part.at + part.bytes == f->longest);
}

static void deliver_blocks(const flow *f, const hierarchy *h, const char *all)
{
    for (int i = 0; i < f->team->ranks; i++)
        flow_deliver(f, block_of(&f->out, h->row[i]), all + (size_t)i * f->longest);
}

/* For when all blocks together fit one message. A subtree's travel in the order of the row. The
 * mark says that one was too long. */
static progress allgather(transfer *x)
{
    const flow *const f = &x->flow;
    const hierarchy *const h = &f->team->trees[BY_PLACE];
    const size_t block = f->longest;
    const int mine = h->position[f->team->rank];
    if (x->stage == CLIMBING) {
        char *const all = claim_upward(x, h, 0, (size_t)(h->end - mine) * block);
        if (!all)
            return STALLED;
        x->outcome = f->in.bytes > block ? STATUS_TRUNCATED : STATUS_DONE;
        flow_copy_own(f, (range){0, block});
        buffer_read(f->out.data, block_of(&f->out, f->team->rank).at, block, all);
        for (int child = 0; child < h->children; child++) {
            const int first = h->position[h->neighbours[child]];
            const int end =
                child + 1 < h->children ? h->position[h->neighbours[child + 1]] : h->end;
            const message m = channel_read(&x->call, h->neighbours[child], 0);
            memcpy(all + (size_t)(first - mine) * block, m.data, (size_t)(end - first) * block);
            x->outcome = message_is_marked(m) ? STATUS_TRUNCATED : x->outcome;
        }
        if (h->parent == NOBODY)
            deliver_blocks(f, h, all);
        channel_publish(&x->call, block, x->outcome != STATUS_DONE);
        x->stage = DESCENDING;
    }
    if (h->parent == NOBODY)
        return ENDED;
    const char *const all = read_result(x, h, 1, (size_t)f->team->ranks * block);
    if (all)
        deliver_blocks(f, h, all);
    return all ? ENDED : STALLED;
}

const node_algorithm node_tree_bcast = {NULL, bcast, .protocol = 3};
const node_algorithm node_tree_sum = {NULL, sum, .protocol = 3};
const node_algorithm node_tree_allgather = {NULL, allgather, .protocol = 3};
