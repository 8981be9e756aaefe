/* Where in the machine each rank runs. */
#pragma once

#include "base/basics.h"

enum { LEVELS = 4 };

/* The numbers of a package, a NUMA node, an L3 cache and a core: the widest level first. */
typedef struct {
    unsigned within[LEVELS];
} place;

/* Looks up the first processor that each rank may use. If that is the same for all, the ranks are
 * not bound, and are taken to be spread evenly. Without a topology all places are equal. */
void find_places(const int *processors, int ranks, place *places);

/* The widest level at which two places differ, or LEVELS. */
int parting_level(const place *a, const place *b);
