/* A rank that has several neighbours on another node sends their blocks to one of them, the
 * *relay*, which passes them on. A relay serves only its own neighbours, so nobody comes to wait
 * for a stranger. Only *mutual* neighbours take part, which have edges both ways.
 *
 * The ranks settle this once. Each tells its mutual neighbours on other nodes which it has on its
 * own. Those choose their relays, and answer with what they have chosen. */
#pragma once

#include "core/neighborhood.h"
#include "core/placement.h"

/* Ranks of one node. */
typedef struct {
    int *ranks;
    int count;
} circle;

typedef struct {
    int64_t relay;         /* or NOBODY */
    uint64_t header_bytes; /* of the envelope, if the answer goes to the relay */
} relay_choice;

/* An envelope has this much for each receiver, and for each of its blocks. */
enum { SECTION_BYTES = 16, BLOCK_LABEL_BYTES = 8 };

static inline bool is_mutual_across_nodes(const neighborhood *n, const placement *where, int rank)
{
    return where->node_of[rank] != where->node_of[n->sources.self.rank] &&
           find_partner(&n->sources, rank) && find_partner(&n->destinations, rank);
}

/* This rank's mutual neighbours on its node. `ranks` has room for the node. */
circle relays_circle(const neighborhood *n, const placement *where, int *ranks);
/* Both arrays are by partner among the destinations. Those that are not mutual across nodes have
 * empty circles. False if memory ran out. */
bool relays_choose(neighborhood *n, const placement *where, const circle *circles,
                   relay_choice *choices);
/* Takes the answer of a source. */
void relays_follow(neighborhood *n, int source, relay_choice choice);
