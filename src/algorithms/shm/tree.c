/* Collectives that pass data along a team's hierarchy, so that no rank reads from, or is read by,
 * more than a few others. */
#include "algorithms/shm/shm.h"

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
    flow_copy(copy, m.data, bytes);
    channel_publish(&x->call, message_block_bytes(m), message_is_marked(m));
    return true;
}

/* Beyond this, forwarding copies costs more than queueing for the root's lines. */
#define LONGEST_FORWARDED (2 * KiB)

/* Each rank follows the root's size, whatever room it has itself. In a hybrid, only that size takes
 * the tree if the block is long, and then all ranks read from the root. */
static progress pass_down(transfer *x, bool is_hybrid)
{
    const flow *const f = &x->flow;
    const hierarchy *const h = &f->team->trees[BY_PLACE];
    const int me = f->team->rank, root = f->senders.first;
    const int source = me == root ? NOBODY : hierarchy_toward(h, me, root);
    const message m = me == root ? (message){0} : channel_read(&x->call, source, x->received);
    if (me != root && !m.data)
        return STALLED;
    const size_t bytes = me == root ? f->longest : message_block_bytes(m);
    const bool goes_flat = is_hybrid && bytes > LONGEST_FORWARDED;
    const range part = fragment_of((range){0, goes_flat ? 0 : bytes},
                                   fragment_bytes(x, bytes, false), x->received);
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
    if (!goes_flat)
        return transfer_end_round(x, x->received, part.at + part.bytes == bytes);
    x->sent = 1;
    transfer_restart(x, &stream_steps);
    return MOVED;
}

static progress bcast(transfer *x)
{
    return pass_down(x, false);
}

static progress hybrid_bcast(transfer *x)
{
    return pass_down(x, true);
}

/* Data climbs in round `up`. The top's message belongs to the round after, in which it descends. */
static char *claim_upward(transfer *x, const hierarchy *h, size_t up, size_t bytes)
{
    const flow *const f = &x->flow;
    for (int child = 0; child < h->children; child++)
        channel_expect(&x->call, h->neighbours[child], up);
    if (h->parent != NOBODY)
        return transfer_claim(x, up, bytes, team_ranks(f->team, h->parent, h->parent + 1));
    return transfer_claim(x, up + 1, bytes,
                          f->mutual ? neighbours(h, NOBODY)
                                    : team_ranks(f->team, f->receivers.first, f->receivers.end));
}

/* Near children come first, so their data is taken in while the far subtrees still work. */
static message read_next_child(transfer *x, const hierarchy *h, size_t up)
{
    return channel_read_exactly(&x->call, h->neighbours[x->cursor], up, x->flow.longest);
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

enum { CLAIMING, CLIMBING, DESCENDING };

/* Barrier, reduce and allreduce. */
static progress sum(transfer *x)
{
    const flow *const f = &x->flow;
    const hierarchy *const h = &f->team->trees[x->whole->problem.commutes ? BY_PLACE : BY_RANK];
    const range part =
        fragment_of((range){0, f->longest}, fragment_bytes(x, f->longest, false), x->received);
    const size_t up = 2 * x->received;
    const bool receives = f->senders.end > 0;
    if (x->stage == CLAIMING) {
        if (!(x->claimed = claim_upward(x, h, up, part.bytes)))
            return STALLED;
        flow_read(f, part, x->claimed);
        x->stage = CLIMBING;
    }
    if (x->stage == CLIMBING) {
        char *const total = x->claimed;
        for (; x->cursor < h->children; x->cursor++) {
            const char *const operand = read_next_child(x, h, up).data;
            if (!operand)
                return STALLED;
            flow_combine(f, total, total, operand, part.bytes);
        }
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
    return transfer_end_round(x, up + 1, part.at + part.bytes == f->longest);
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
    if (x->stage == CLAIMING) {
        if (!(x->claimed = claim_upward(x, h, 0, (size_t)(h->end - mine) * block)))
            return STALLED;
        x->outcome = f->in.bytes > block ? STATUS_TRUNCATED : STATUS_DONE;
        flow_copy_own(f, (range){0, block});
        buffer_read(f->out.data, block_of(&f->out, f->team->rank).at, block, x->claimed);
        x->stage = CLIMBING;
    }
    if (x->stage == CLIMBING) {
        char *const all = x->claimed;
        for (; x->cursor < h->children; x->cursor++) {
            const int *const child = &h->neighbours[x->cursor];
            const int first = h->position[*child];
            const int end = x->cursor + 1 < h->children ? h->position[child[1]] : h->end;
            const message m = read_next_child(x, h, 0);
            if (!m.data)
                return STALLED;
            flow_copy(all + (size_t)(first - mine) * block, m.data, (size_t)(end - first) * block);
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

/* A fragment passes each level, where a rank reads from its children or is read by them. */
static uint64_t pass_levels(const setting *s, size_t bytes, size_t children)
{
    uint64_t time = 0;
    for (size_t span = 1; span < s->ranks; span *= FAN_IN) {
        const size_t groups = smaller(divide_up(s->ranks, span), FAN_IN);
        const distance far = distance_between(0, span * (groups - 1), s->ranks);
        time += flag_time(far, groups / children) +
                smaller(children, groups - 1) * read_time(far, bytes, 1) +
                bytes * byte_time(IN_CACHE);
    }
    return time;
}

static estimate tree_cost(const setting *s)
{
    const bool sums = s->collective != BCAST, descends = s->collective != REDUCE;
    const size_t each = smaller(s->bytes, s->bytes <= 32 * KiB ? EAGER_BYTES : 16 * KiB);
    const uint64_t up = sums ? pass_levels(s, each, FAN_IN) : 0,
                   down = descends ? pass_levels(s, each, 1) : 0;
    const uint64_t pace =
        sums ? up + down : read_time(widest_distance(s), each, 1) + each * byte_time(IN_CACHE);
    return taking(up + down + (piece_count(s->bytes, each) - 1) * pace);
}

static estimate hybrid_cost(const setting *s)
{
    return s->bytes > LONGEST_FORWARDED
               ? then(taking(pass_levels(s, 0, 1)), BCAST_shm_stream.cost(s))
               : tree_cost(s);
}

static estimate gathering_tree_cost(const setting *s)
{
    const size_t all = s->ranks * s->bytes;
    return taking(pass_levels(s, larger(s->bytes, PAST_SLOT), FAN_IN) +
                  all * byte_time(widest_distance(s)) + pass_levels(s, all, 1));
}

static bool fits_one_message(const problem *x)
{
    return is_on_node(x) && x->bytes <= LARGEST_MESSAGE / (size_t)x->ranks;
}

static const condition when_short = {"on one node, up to 128k in all", fits_one_message};
static const shm_steps bcast_steps = {NULL, bcast, .protocol = 3},
                       sum_steps = {NULL, sum, .protocol = 3},
                       allgather_steps = {NULL, allgather, .protocol = 3};
static const shm_steps hybrid_steps = {NULL, hybrid_bcast, .protocol = 5};

SHM_ALGORITHM(BARRIER, tree, sum_steps, tree_cost, on_node);
SHM_ALGORITHM(BCAST, tree, bcast_steps, tree_cost, on_node, FRAGMENT(0));
SHM_ALGORITHM(BCAST, hybrid, hybrid_steps, hybrid_cost, on_node, FRAGMENT(0));
SHM_ALGORITHM(REDUCE, tree, sum_steps, tree_cost, on_node, FRAGMENT(0));
SHM_ALGORITHM(ALLREDUCE, tree, sum_steps, tree_cost, on_node, FRAGMENT(0));
SHM_ALGORITHM(ALLGATHER, tree, allgather_steps, gathering_tree_cost, short);
