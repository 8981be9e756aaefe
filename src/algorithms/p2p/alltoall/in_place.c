/* Pairs swap their blocks through a few segments of scratch. In turn s, the ranks whose numbers add
 * up to s (mod p) pair off, so each rank meets its peers in rising order, starting from -rank. */
#include "algorithms/parts.h"

/* A round moves one segment. This numbering leaves every block enough rounds, whatever the sizes,
 * and lets a round find its block without a pass over all of them. */
static size_t first_round(const task *x, int peer)
{
    return (x->segment ? block_start(&x->outs, peer) / x->segment : 0) + (size_t)peer;
}

static int peer_in_round(const task *x, size_t round)
{
    int low = 0;
    for (int end = x->ranks; end - low > 1;) {
        const int middle = low + (end - low) / 2;
        if (first_round(x, middle) <= round)
            low = middle;
        else
            end = middle;
    }
    return low;
}

static void alltoall_in_place(plan *p, const task *x)
{
    const size_t largest_block = x->outs.starts ? x->out.bytes : x->bytes;
    const size_t room = x->segment ? smaller(x->segment, largest_block) : largest_block;
    const size_t slot_count = x->segment ? SLOTS : 1, rounds = first_round(x, x->ranks);
    const span slots = plan_scratch(p, slot_count * room);
    size_t i;
    if (!plan_rounds(p, rounds, &i))
        return;
    const size_t round = (i + first_round(x, behind(0, x->rank, x->ranks))) % rounds;
    const int peer = peer_in_round(x, round);
    if (peer == x->rank)
        return;
    const span mine = segment(block(&x->outs, peer), x->segment, round - first_round(x, peer));
    const span theirs = subspan(slots, i % slot_count * room, mine.bytes);
    plan_recv(p, peer, theirs);
    plan_send(p, peer, mine);
    plan_copy(p, mine, theirs);
}

static estimate cost(const setting *s)
{
    estimate e = all_pairs(s, s->segment ? SLOTS : 1);
    e.work += (s->ranks - 1) * (STEP_TIME + s->bytes * COPY_PER_BYTE);
    e.scratch = s->segment ? smaller(s->bytes, s->segment) : s->bytes;
    return e;
}

static bool is_in_place(const problem *x)
{
    return x->in_place;
}

static const condition when_in_place = {"in place", is_in_place};

ALGORITHM(ALLTOALL, in_place, alltoall_in_place, cost, 0, SEGMENT(256 * KiB), WHEN(in_place));
ALGORITHM(ALLTOALLV, in_place, alltoall_in_place, cost, 0, SEGMENT(256 * KiB), WHEN(in_place));
ALGORITHM(ALLTOALLW, in_place, alltoall_in_place, cost, 0, SEGMENT(256 * KiB), WHEN(in_place));
