#include "algorithms/catalogue.h"

const algorithm *const catalogue[ALGORITHMS + 1] = {
#define X(descriptor) &descriptor,
#include "algorithms/catalogue.def"
};

const algorithm *const *first_algorithm_of(collective which)
{
    static const algorithm *const *_Atomic firsts[COLLECTIVES];
    const algorithm *const *first = firsts[which];
    if (first)
        return first;
    for (first = catalogue; *first && (*first)->collective != which;)
        first++;
    firsts[which] = first;
    return first;
}
