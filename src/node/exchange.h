/* A flow in rounds: in each, a giver publishes the same stretch of all its blocks, and every taker
 * reads its part straight from every giver. Two copies, but they overlap. */
#pragma once

#include "node/flow.h"

/* The largest element that the node path can reduce. */
enum { LARGEST_UNIT = 16 << 10 };

/* Agreed: how much of each block one round moves. 0 if not even one element fits. */
size_t exchange_piece(const flow *f);

static inline size_t exchange_rounds(const flow *f, size_t piece)
{
    return f->longest <= piece ? 1 : divide_up(f->longest, piece);
}

static inline range exchange_stretch(const flow *f, size_t piece, size_t round)
{
    return part_of((range){0, f->longest}, (range){round * piece, piece});
}

/* False, having done nothing, if the channel has no room yet. */
bool exchange_try_give(const flow *f, channel *c, step_number now, range stretch);
bool exchange_can_take(const flow *f, const channel *c, step_number now, range stretch);
/* Waits for the givers, and finishes the step. */
void exchange_take(const flow *f, channel *c, step_number now, range stretch);

/* All rounds. */
void exchange(const flow *f);
/* A reduce or allreduce in which each rank combines one slice of the vector and passes it on. */
void exchange_sliced(const flow *f);
bool exchange_can_slice(const flow *f);
