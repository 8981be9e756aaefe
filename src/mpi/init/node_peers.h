/* Finds the ranks that share this node, and what they can do together. */
#pragma once

#include <stdbool.h>

/* Collective over the world. Fills job.homes and job.node. False if some rank is out of memory. */
bool node_peers_meet(void);
/* Whether or not they met. */
void node_peers_part(void);
