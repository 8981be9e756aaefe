/* Sleep in place of a wait for a rank that is busy on the network, where ranks outnumber
 * processors. Yielding does not help there: Linux gives a rank that yields as much time as one that
 * works.
 *
 * A sleeper serves none of the host's messages, though the wait may depend on them. So a nap is
 * short, and one that lasts to its end rules out the next few. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

typedef struct {
    bool is_allowed;  /* agreed, since the writer of a word must wake its readers */
    unsigned penalty; /* how many waits the next nap in vain rules out */
    unsigned skips;   /* how many are still ruled out */
} napper;

/* Returns once the word is no longer `seen`, or sooner. */
void nap(napper *n, const _Atomic uint64_t *word, uint64_t seen);
/* After a change of the word. */
void nap_end(const _Atomic uint64_t *word);
