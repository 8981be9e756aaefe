/* Between nodes, an exchange of endpoints costs a seventh as much as making the communicator. So
 * where a parent keeps having children of the same ranks, one exchange serves several. Those ranks
 * have all seen the same children, and so need not agree on when to take one from the reserve. */
#pragma once

#include "mpi/comm/endpoint.h"
#include "mpi/comm/query.h"

enum { LARGEST_RESERVE = 16, CHILDREN_REMEMBERED = 4 };

typedef struct {
    uint64_t child; /* the number of the latest that had these members */
    size_t count, taken;
    holdings own[LARGEST_RESERVE];
    endpoint *all;       /* `count` from each rank in turn */
    int ranks, *members; /* in the world */
} reserve;

/* A parent's. All zeros is empty. */
typedef struct {
    uint64_t children; /* so far, also those that this rank is no member of */
    reserve *recent[CHILDREN_REMEMBERED];
} reserves;

/* For the parent's latest child. It is empty if no recent one had these members. */
reserve *reserve_for(reserves *r, const address *peers, int ranks);
void reserves_free(reserves *r);

void holdings_release(holdings h);
