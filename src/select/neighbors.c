#include "select/neighbors.h"

/* On a slow link, the answer to a long message's handshake waits behind other data. Segments need
 * none, and are worth their overhead while that is at most this part of their time on the link. */
enum { OVERHEAD_SHARE = 8 };

/* An envelope is as long as the host sends without a handshake, and so would copy anyway. */
method method_for_neighbors(const problem *x, const link_model *preference)
{
    const link_model link = link_between(x->placement, preference);
    const bool by_node = x->placement && x->placement->widest > 1;
    const bool is_slow =
        link.eager * link_per_byte(&link) >= OVERHEAD_SHARE * link.overhead * NANOSECOND;
    method how = method_of(algorithm_named(x->collective, by_node ? "node_combined" : "combined"));
    how.value[PARAMETER_FRAGMENT] = link.eager / 8 * 7;
    how.value[PARAMETER_SEGMENT] = link.kind == LINK_TCP && is_slow ? link.eager : 0;
    return how;
}
