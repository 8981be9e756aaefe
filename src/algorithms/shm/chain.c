/* A scan in which each rank adds its operand to the sum that the rank before has published. It
 * takes a hop for each rank, but each does one sum, and fragments follow each other down the chain.
 */
#include "algorithms/shm/shm.h"

static progress pass_sum(transfer *x)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank, next = me + 1 < f->team->ranks;
    const range part =
        fragment_of((range){0, f->longest}, fragment_bytes(x, f->longest, false), x->received);
    const char *const before =
        me ? channel_read_exactly(&x->call, me - 1, x->received, f->longest).data : NULL;
    char *const sum = me && !before ? NULL
                                    : transfer_claim(x, x->received, part.bytes,
                                                     team_ranks(f->team, me + 1, me + 1 + next));
    if (!sum)
        return STALLED;
    flow_read(f, part, sum);
    if (before)
        flow_combine(f, sum, before, sum, part.bytes);
    if (direction_of(f) == UP_TO_SELF || before)
        flow_deliver(f, part, direction_of(f) == UP_TO_SELF ? sum : before);
    channel_publish(&x->call, f->longest, false);
    return transfer_end_round(x, x->received, part.at + part.bytes == f->longest);
}

static estimate chain_cost(const setting *s)
{
    const size_t each = smaller(s->bytes, s->fragment ? s->fragment : 32 * KiB);
    const uint64_t hop = read_time(IN_CACHE, each, 1) + 2 * each * byte_time(IN_CACHE);
    return taking((s->ranks - 1) * (flag_time(IN_CACHE, 1) + hop) +
                  piece_count(s->bytes, each) * (hop + each * byte_time(widest_distance(s)) / 2));
}

static const shm_steps chain_steps = {NULL, pass_sum, .protocol = 4};

SHM_ALGORITHM(SCAN, chain, chain_steps, chain_cost, on_node, FRAGMENT(4 * KiB));
SHM_ALGORITHM(EXSCAN, chain, chain_steps, chain_cost, on_node, FRAGMENT(4 * KiB));
