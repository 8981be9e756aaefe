/* Places are numbered from 1 to `last`, below the root at 0. A place's lowest set bit gives its
 * height, so the odd ones are leaves. In the second tree every rank sits one place further on. */
#include "plan/shapes/double_tree.h"

#include "base/basics.h"
#include "plan/shapes/ring.h"

static int parent_of(int place, int last)
{
    const int low = place & -place, before = place - low;
    return before / low % 4 == 0 && low <= last - place ? place + low : before;
}

static int highest_bit(int n)
{
    return n ? 1 << log_2((unsigned)n) : 0;
}

static int rank_at(int place, int side, int ranks, int root)
{
    const int turned = side && place ? (place > 1 ? place - 1 : ranks - 1) : place;
    return ahead(root, turned, ranks);
}

static branch branch_of(int side, int ranks, int rank, int root)
{
    const int last = ranks - 1, turned = behind(rank, root, ranks);
    const int place = side && turned ? turned % last + 1 : turned;
    const int left = (place & -place) / 2, room = highest_bit(last - place);
    const int right = place && left < room ? left : room;
    branch b = {.parent = place ? rank_at(parent_of(place, last), side, ranks, root) : NOBODY};
    for (int above = place; above; above = parent_of(above, last))
        b.depth++;
    if (left)
        b.child[b.children++] = rank_at(place - left, side, ranks, root);
    if (right)
        b.child[b.children++] = rank_at(place + right, side, ranks, root);
    return b;
}

double_tree double_tree_of(int ranks, int rank, int root)
{
    double_tree t = {{branch_of(0, ranks, rank, root), branch_of(1, ranks, rank, root)}, 0};
    for (int last = ranks - 1; last; last /= 2)
        t.height++;
    return t;
}
