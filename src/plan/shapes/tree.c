#include "plan/shapes/tree.h"

#include "plan/shapes/ring.h"

/* Trees are made for root 0, and then turned. */

static void begin(tree *t, int parent, int size)
{
    t->parent = parent;
    t->size = size;
    t->children = 0;
}

static void adopt(tree *t, int rank, int size)
{
    if (size <= 0)
        return;
    t->child[t->children].rank = rank;
    t->child[t->children++].size = size;
}

static void turn(tree *t, int ranks, int root)
{
    if (t->parent != NOBODY)
        t->parent = ahead(t->parent, root, ranks);
    for (int c = 0; c < t->children; c++)
        t->child[c].rank = ahead(t->child[c].rank, root, ranks);
}

/* The one source of a k-nomial subtree's size, for parent and child alike. */
static int knomial_size(int ranks, int64_t top, int64_t place_value)
{
    return (int)(place_value < ranks - top ? place_value : ranks - top);
}

void tree_knomial(tree *t, int ranks, int rank, int root, int width)
{
    const int me = behind(rank, root, ranks);
    int64_t lowest = 1; /* the place value of my lowest digit that is not zero */
    while (lowest < ranks && me % (lowest * width) == 0)
        lowest *= width;
    begin(t, me ? (int)(me - me % (lowest * width)) : NOBODY, knomial_size(ranks, me, lowest));
    for (int64_t value = 1; value < lowest; value *= width)
        for (int64_t c = me + value; c < me + width * value && c < ranks; c += value)
            adopt(t, (int)c, knomial_size(ranks, c, value));
    turn(t, ranks, root);
}

/* Shares the ranks below `top` evenly among its children. The later ones get the odd ranks. */
static void branch(tree *t, int parent, int top, int size, int ways)
{
    begin(t, parent, size);
    for (int next = top + 1; ways > 0; ways--) {
        const int share = (top + size - next) / ways;
        adopt(t, next, share);
        next += share;
    }
}

static int child_above(const tree *t, int rank)
{
    int c = t->children - 1;
    while (c > 0 && t->child[c].rank > rank)
        c--;
    return c;
}

void tree_kary(tree *t, int ranks, int rank, int root, int width)
{
    const int me = behind(rank, root, ranks);
    branch(t, NOBODY, 0, ranks, width);
    for (int top = 0; top != me;) {
        const int parent = top, c = child_above(t, me);
        top = t->child[c].rank;
        branch(t, parent, top, t->child[c].size, width);
    }
    turn(t, ranks, root);
}

void tree_chains(tree *t, int ranks, int rank, int root, int width)
{
    const int me = behind(rank, root, ranks);
    branch(t, NOBODY, 0, ranks, width);
    if (me) {
        const int c = child_above(t, me), head = t->child[c].rank;
        branch(t, me == head ? 0 : me - 1, me, head + t->child[c].size - me, 1);
    }
    turn(t, ranks, root);
}

static int middle(int low, int end)
{
    return low + (end - low) / 2;
}

void tree_in_order(tree *t, int ranks, int rank, int root)
{
    int low = 0, end = ranks, parent = NOBODY;
    for (int top = root; top != rank; top = middle(low, end)) {
        parent = top;
        if (rank < top)
            end = top;
        else
            low = top + 1;
    }
    begin(t, parent, end - low);
    adopt(t, middle(low, rank), rank - low);
    adopt(t, middle(rank + 1, end), end - rank - 1);
}
