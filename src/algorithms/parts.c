#include "algorithms/parts.h"

static bool keeps_order(const problem *x)
{
    return x->commutes || x->root == 0;
}

static bool commutes(const problem *x)
{
    return x->commutes;
}

const condition when_ordered = {"the operation commutes, or the root is 0", keeps_order},
                when_commuting = {"the operation commutes", commutes};

estimate short_cost(const setting *s)
{
    setting wide = *s;
    wide.radix = SHORT_RADIX;
    wide.segment = 0;
    return then(knomial_cost(&wide), (estimate){.work = STEP_TIME}); /* a tie goes to the tree */
}
