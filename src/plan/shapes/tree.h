/* One rank's place in a tree. A subtree is always a run of adjacent ranks, which may wrap around
 * from the last rank to the first. */
#pragma once

#include "base/basics.h"

/* The most children are those of a k-nomial root: 63 on each of 5 levels, and one more. */
enum { LARGEST_RADIX = 64, MOST_CHILDREN = 316 };

typedef struct {
    int parent; /* NOBODY at the root */
    int size;   /* of this rank's subtree */
    int children;
    struct {
        int rank, size;
    } child[MOST_CHILDREN]; /* nearest first */
} tree;

/* In these three a subtree begins with its own root. With root 0 they keep rank order. */
typedef void tree_shape(tree *t, int ranks, int rank, int root, int width);
tree_shape tree_knomial, tree_kary, tree_chains; /* the width is a radix, or a number of chains */

/* A binary tree with lower ranks to the left and higher to the right, whatever the root. */
void tree_in_order(tree *t, int ranks, int rank, int root);
