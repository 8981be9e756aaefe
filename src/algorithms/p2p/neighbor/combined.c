/* Between neighbours, a rank sends each partner one envelope, and long blocks after it. By node,
 * it sends one to each relay, and serves the edges within its node in shared memory. Only the
 * sender knows what an envelope holds, so these are no plans: exec/neighbor runs them. */
#include "algorithms/parts.h"

/* On a periodic grid of three dimensions, whose last one varies fastest. With up to eight ranks,
 * both edges of a dimension lead to one partner. */
static estimate cost(const setting *s)
{
    const size_t dimensions = smaller(levels_to(s->ranks, 2), USUAL_NEIGHBORS / 2);
    const size_t in_node = s->nodes == 1 ? dimensions : s->crowd > 1 && !s->cycle;
    const size_t partners = s->ranks <= 8 ? 1 : 2;
    const size_t blocks = traits_of(s->collective)->personal ? 2 / partners : 1;
    return swap(s, dimensions * partners, blocks * s->bytes,
                (dimensions - in_node) * partners * s->crowd);
}

#define ENVELOPES \
    .uses_envelopes = true, .parameters[PARAMETER_FRAGMENT] = {true, 7 * KiB}, SEGMENT(0)
#define BETWEEN_NEIGHBORS(which)                          \
    ALGORITHM(which, combined, NULL, cost, 0, ENVELOPES); \
    ALGORITHM(which, node_combined, NULL, cost, 0, ENVELOPES, BY_NODE)

BETWEEN_NEIGHBORS(NEIGHBOR_ALLGATHER);
BETWEEN_NEIGHBORS(NEIGHBOR_ALLGATHERV);
BETWEEN_NEIGHBORS(NEIGHBOR_ALLTOALL);
BETWEEN_NEIGHBORS(NEIGHBOR_ALLTOALLV);
BETWEEN_NEIGHBORS(NEIGHBOR_ALLTOALLW);
