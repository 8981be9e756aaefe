/* Finds the ranks that share this node, and what they can do together. */
#pragma once

/* Collective over the world. Fills job.homes and job.node. */
void neighbours_meet(void);
void neighbours_part(void);
