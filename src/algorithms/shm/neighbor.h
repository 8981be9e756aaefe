/* The messages of a neighbourhood collective. Each begins with a table that says whose each part
 * is, and how long its block. Only its first part may begin within its block. The label says where.
 */
#pragma once

#include "core/neighborhood.h"
#include "shm/team.h"

typedef struct {
    uint64_t block_bytes : 46, bytes : 18;
    uint32_t block; /* among those for this receiver */
    uint32_t at : 18, receiver : 11;
    uint32_t is_offer : 1, is_last : 1 /* for its receiver */, ends_table : 1;
} edge_entry;

enum { EVERYONE = (1 << 11) - 1 };
_Static_assert(LARGEST_MESSAGE < 1 << 18 && LARGEST_TEAM < (int)EVERYONE, "an entry holds them");

static inline edge_entry edge_entry_for(int receiver, int block, size_t block_bytes, size_t at,
                                        size_t bytes)
{
    return (edge_entry){.block_bytes = block_bytes & ((1ULL << 46) - 1),
                        .bytes = bytes & ((1 << 18) - 1),
                        .block = (uint32_t)block,
                        .at = at & ((1 << 18) - 1),
                        .receiver = (unsigned)receiver & EVERYONE};
}

/* Sets c->neighbors. The channel keeps the list, since a message may outlast the communicator. */
bool list_neighbors(channel *c, const edge_list *destinations);
