#include "select/neighbors.h"

/* An envelope is as long as the host sends without a handshake, and so would copy anyway. */
method method_for_neighbors(const problem *x, const link_model *preference)
{
    const link_model link = link_between(x->placement, preference);
    const bool by_node = x->placement && x->placement->widest > 1;
    method how = method_of(algorithm_named(x->collective, by_node ? "node_combined" : "combined"));
    how.value[PARAMETER_FRAGMENT] = link.eager / 8 * 7;
    how.value[PARAMETER_SEGMENT] = link_segment(&link);
    return how;
}
