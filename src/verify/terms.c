#include "verify/terms.h"

#include <stdlib.h>

typedef struct combination {
    term left, right;
    int proved_first, proved_end; /* the ranks that it has been shown to sum */
} combination;

static combination *combination_of(const terms *all, term value)
{
    return value > (term)all->ranks ? &all->combinations[value - input_of(all->ranks)] : NULL;
}

static term *place_of(const terms *all, term left, term right)
{
    const uint64_t hash = ((uint64_t)left << 32 | right) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t i = (size_t)(hash >> 32);; i++) {
        term *place = &all->index[i & (2 * all->room - 1)];
        const combination *there = combination_of(all, *place);
        if (!there || (there->left == left && there->right == right))
            return place;
    }
}

static bool grow(terms *all)
{
    const size_t room = all->room ? 2 * all->room : 64;
    combination *grown = realloc(all->combinations, room * sizeof *grown);
    if (!grown)
        return false;
    all->combinations = grown;
    term *index = calloc(2 * room, sizeof *index);
    if (!index)
        return false;
    free(all->index);
    all->index = index;
    all->room = room;
    for (size_t i = 0; i < all->count; i++)
        *place_of(all, grown[i].left, grown[i].right) = input_of(all->ranks) + (term)i;
    return true;
}

term term_combine(terms *all, term left, term right)
{
    if (all->count == all->room && !grow(all))
        return NO_TERM;
    term *place = place_of(all, left, right);
    if (*place == NO_TERM) {
        all->combinations[all->count] = (combination){left, right, 0, 0};
        *place = input_of(all->ranks) + (term)all->count++;
    }
    return *place;
}

typedef struct {
    int first, end, latest;
    bool in_order, *seen;
} tally;

static bool count_inputs(const terms *all, term value, tally *t, error_text *why)
{
    const combination *c = combination_of(all, value);
    if (c)
        return count_inputs(all, c->left, t, why) && count_inputs(all, c->right, t, why);
    const int rank = (int)value - 1;
    if (rank < t->first || rank >= t->end)
        return set_error(why, "has data of rank %d, which does not belong there", rank);
    if (t->seen[rank - t->first])
        return set_error(why, "counts rank %d twice", rank);
    if (t->in_order && rank < t->latest)
        return set_error(why, "is out of rank order: rank %d comes before rank %d", t->latest,
                         rank);
    t->seen[rank - t->first] = true;
    t->latest = rank;
    return true;
}

bool term_is_sum(terms *all, term value, int first, int end, bool in_order, error_text *why)
{
    combination *c = combination_of(all, value);
    if (c ? c->proved_first == first && c->proved_end == end
          : value == input_of(first) && end == first + 1)
        return true;
    tally t = {first, end, NOBODY, in_order, calloc((size_t)(end - first), sizeof(bool))};
    if (!t.seen)
        return set_error(why, "cannot be checked: out of memory");
    bool right = count_inputs(all, value, &t, why);
    for (int rank = first; right && rank < end; rank++)
        right = t.seen[rank - first] || set_error(why, "lacks rank %d", rank);
    free(t.seen);
    if (right && c) {
        c->proved_first = first;
        c->proved_end = end;
    }
    return right;
}

void terms_free(terms *all)
{
    free(all->combinations);
    free(all->index);
}
