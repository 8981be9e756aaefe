#include "select/defaults.h"

#include "select/outline.h"

#include <string.h>

/* Each thread keeps its latest answers, so that no lock is needed. */
enum { SET_BITS = 5, WAYS = 2 };

typedef struct {
    outline question;
    method answer;
} memo;

static _Thread_local memo memos[1 << SET_BITS][WAYS];

static memo *set_for(const outline *o)
{
    const uint64_t mixed = (o->bytes * 67 + o->collective) * 8191 + (uint64_t)o->ranks;
    return memos[hash_bits(mixed, SET_BITS)];
}

__attribute__((noinline)) static method best_method(const problem *x, const link_model *preference)
{
    candidate ranked[ALGORITHMS];
    rank_candidates(x, preference, ranked);
    return ranked[0].method;
}

method default_method(const problem *x, const link_model *preference)
{
    const outline o = outline_of(x, preference);
    memo *const set = set_for(&o);
    for (size_t way = 0; way < WAYS; way++)
        if (outlines_equal(&set[way].question, &o))
            return set[way].answer;
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = (memo){o, best_method(x, preference)};
    return set[0].answer;
}
