#include "select/rules.h"

#include "base/array.h"

#include <stdlib.h>

rule unconditional_rule(source from, unsigned line)
{
    rule r = {.form = FORMS, .source = from, .line = line};
    for (quantity q = 0; q < QUANTITIES; q++)
        r.bounds[q].below = SIZE_MAX;
    return r;
}

bool rulebook_add(rulebook *book, collective which, const rule *r, error_text *why)
{
    rule_list *const list = &book->lists[which];
    if (list->count == MOST_RULES)
        return set_error(why, "%s has more than %d rules", collective_name(which), MOST_RULES);
    if (!RESERVE(list->rules, list->room, list->count + 1))
        return set_error(why, "out of memory");
    list->rules[list->count++] = *r;
    return true;
}

void rulebook_free(rulebook *book)
{
    for (collective which = 0; which < COLLECTIVES; which++)
        free(book->lists[which].rules);
    *book = (rulebook){0};
}

bool has_agreed_size(collective which)
{
    return which != BARRIER && !only_pairs_know_sizes(which);
}

static size_t blocks_counted(collective which, int ranks)
{
    return all_list_sizes(which) ? (size_t)ranks : 1;
}

size_t block_bytes(const problem *x)
{
    return x->bytes / blocks_counted(x->collective, x->ranks);
}

size_t problem_bytes(collective which, size_t block, int ranks)
{
    return has_agreed_size(which) ? block * blocks_counted(which, ranks) : 0;
}

/* As in Open MPI's coll_tuned_decision_dynamic.c. Its manual differs for allgatherv and scatter. */
static size_t tuned_bytes(const problem *x)
{
    if (is_prefix_sum(x->collective))
        return x->unit * (size_t)x->ranks;
    if (has_rank_blocks(x->collective) && !traits_of(x->collective)->uneven)
        return x->bytes * (size_t)x->ranks;
    return x->collective == ALLGATHERV ? block_bytes(x) : x->bytes;
}

static bool within(bounds b, size_t value)
{
    return b.from <= value && value < b.below;
}

bool rule_covers(const rule *r, const problem *x, form shape)
{
    const int nodes = x->placement ? x->placement->nodes : 1;
    return within(r->bounds[BY_RANKS], (size_t)x->ranks) &&
           within(r->bounds[BY_NODES], (size_t)nodes) && (r->form == FORMS || r->form == shape) &&
           (!r->one_rank_per_node || nodes == x->ranks) && !x->remote_ranks;
}

bool rule_matches(const rule *r, const problem *x, form shape)
{
    return rule_covers(r, x, shape) &&
           within(r->bounds[BY_BYTES], r->source == SOURCE_RULES ? block_bytes(x) : tuned_bytes(x));
}
