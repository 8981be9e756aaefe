/* The messages of a collective that only moves data.
 *
 * In round i a sender publishes fragment i of each of its blocks. If they are equal, the label has
 * their size, the note of a long one has that of a fragment, and the fragments lie side by side.
 * Otherwise a table comes first. A block that is
 * lent has an offer in round 0, and if that fails, its fragments come one round late. */
#pragma once

#include "shm/offer.h"
#include "shm/transfer.h"

typedef struct {
    uint64_t block_bytes;
    uint32_t at; /* in the message */
    uint32_t fragment_bytes : 31, is_lent : 1;
} table_entry;

static inline bool has_table(const flow *f)
{
    return f->listed && f->team->ranks > 2;
}

/* Long fragments and offers have lines to themselves. */
static inline size_t place_in_message(size_t at, size_t bytes, bool is_offer)
{
    return is_offer || bytes >= KiB ? round_up(at, CACHE_LINE) : at;
}

/* Accepts an offer for that part of the output, or fetches it in some other way, or refuses it. */
void answer_offer(transfer *x, offer *o, int sender, range place);
