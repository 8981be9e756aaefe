/* In a bcast, scatter or gather, a receiver may name more room than is sent, and so cannot choose
 * an algorithm by its own size. Every such call therefore begins with one tree, the *envelope*,
 * whose shape does not depend on the size. Short blocks travel in it, and the length of a rank's
 * first message gives their size. Otherwise it carries only a note of the size, and the algorithm
 * for that size follows at once, with nobody waiting for an answer. */
#pragma once

#include "select/predict.h"

/* Blocks that have the length of a note are never enclosed. */
enum { NOTE_BYTES = 7, MOST_ENCLOSED_BYTES = 32 << 10 };

bool can_announce(collective which);

method envelope_method(const problem *x, const link_model *preference);
/* For the size that is sent: the envelope's own, if the blocks are enclosed. */
method announced_method(const problem *x, const link_model *preference);

static inline bool is_enclosed(const problem *x, const method *how, const method *envelope)
{
    return x->bytes && x->bytes != NOTE_BYTES && x->bytes <= MOST_ENCLOSED_BYTES &&
           methods_equal(how, envelope);
}
