/* Long blocks go in segments, one to every peer before the next to any. All links are then loaded
 * evenly from start to end, and with short segments no message waits for its receiver. */
#include "algorithms/parts.h"

static void alltoall_interleaved(plan *p, const task *x)
{
    const size_t segments = segment_count(block(&x->ins, 0), x->segment);
    repetition r;
    if (!plan_repeat(p, segments, divide_up((size_t)x->ranks, PEERS_PER_ROUND), &r))
        return;
    for (batch b = plan_batch(p, 0, x->ranks); b.first < b.end; b.first++) {
        const int distance = b.first + 1; /* the last is this rank itself */
        const int source = ahead(x->rank, distance, x->ranks);
        const int target = behind(x->rank, distance, x->ranks);
        const span to = segment(block(&x->outs, source), x->segment, r.turn);
        const span from = segment(block(&x->ins, target), x->segment, r.turn);
        if (source == x->rank) {
            plan_copy(p, to, from);
        } else {
            plan_recv(p, source, to);
            plan_send(p, target, from);
        }
    }
    plan_end_repeat(p, &r);
}

ALGORITHM(ALLTOALL, interleaved, alltoall_interleaved, all_at_once_cost, 0, SEGMENT(32 * KiB),
          WHEN(apart));
