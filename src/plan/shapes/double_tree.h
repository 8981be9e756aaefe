/* Two binary trees below one root, such that no other rank has children in both (Sanders, Speck and
 * Träff). Each can carry half of a message, and no link then carries more than the whole. Both are
 * in order, so most edges join ranks that lie close together. */
#pragma once

typedef struct {
    int parent; /* NOBODY at the root */
    int depth;  /* 0 at the root */
    int children, child[2];
} branch;

typedef struct {
    branch side[2];
    int height; /* no rank lies deeper */
} double_tree;

double_tree double_tree_of(int ranks, int rank, int root);
