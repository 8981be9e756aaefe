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

const algorithm *const catalogue[ALGORITHMS + 1] = {
#define X(descriptor) &descriptor,
#include "algorithms/catalogue.def"
};
