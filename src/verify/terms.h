/* Symbolic values: a rank's input, or two values combined. Values that were combined in the same
 * order and grouping, and so have the same bits, are the same term. */
#pragma once

#include "base/text.h"

/* Rank r's input is the term r + 1. */
typedef uint32_t term;
enum { NO_TERM = 0 };

/* Begin with zeros and the number of ranks. */
typedef struct {
    int ranks;
    struct combination *combinations;
    term *index; /* a hash table, with twice the room */
    size_t count, room;
} terms;

static inline term input_of(int rank)
{
    return (term)rank + 1;
}

/* left (op) right, or NO_TERM if memory ran out. */
term term_combine(terms *all, term left, term right);

/* Whether it has the inputs of ranks `first` up to `end`, once each, and in order if asked. */
bool term_is_sum(terms *all, term value, int first, int end, bool in_order, error_text *why);

void terms_free(terms *all);
