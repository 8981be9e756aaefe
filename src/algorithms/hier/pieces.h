/* How slices cut a buffer that has a block for each rank. Slice i has piece i of every block. */
#pragma once

#include "algorithms/hier/levels.h"

/* Sets l->slices, and l->cuts if the blocks differ. The task must outlive the levels, and may be
 * made one of equal blocks. False if memory ran out. */
bool cut_into_pieces(plan *p, task *x, levels *l);

/* The user's buffer that has a block for each rank. It is empty away from a root. */
static inline const blocks *users(const task *x)
{
    return x->ins.whole.bytes ? &x->ins : &x->outs;
}

span piece_of(const levels *l, span whole, size_t slice);
/* The pieces of a slice, by position. Only the length of their `whole` is set. */
blocks pieces_by_position(const levels *l, size_t slice);
