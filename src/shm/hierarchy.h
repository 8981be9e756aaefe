/* A tree over the ranks of a node whose subtrees follow the machine. */
#pragma once

#include "shm/places.h"

/* A group of up to this many ranks works without a tree. */
enum { FAN_IN = 8 };

typedef enum { BY_PLACE, BY_RANK } ordering;

/* The ranks stand in a row, and each subtree is a stretch of it that begins with its top. */
typedef struct {
    int *row;
    int *position; /* by rank */
    int end;       /* of this rank's subtree */
    int parent;    /* or NOBODY */
    int children;
    int *neighbours; /* the children in the row's order, and then the parent */
} hierarchy;

/* BY_RANK keeps the ranks in order, for operations that do not commute. False without memory. */
bool hierarchy_build(hierarchy *h, const place *places, int ranks, int rank, ordering order);
void hierarchy_free(hierarchy *h);

/* The neighbour on the way to another rank. */
int hierarchy_toward(const hierarchy *h, int rank, int target);
