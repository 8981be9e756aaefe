/* This rank's counts of calls. Nothing here is ever moved or freed, so a report can read them at
 * any moment. To change them takes the lock. */
#pragma once

#include "diagnostics/comparison.h"
#include "mpi/host/job.h"
#include "mpi/watch/sites.h"

/* Its pointers last for ever, and are compared as such. */
typedef struct {
    const site *site;
    const char *communicator;
    const algorithm *algorithm; /* NULL on the host */
    const char *reason;         /* or NULL */
    /* Whole words. A compiler would store narrower ones and load them as one, and such a load waits
     * for all earlier stores, among them the call's own to a line that another core holds. */
    size_t collective, form, path, size_class;
} call_kind;

typedef struct call_tally {
    call_kind kind;
    struct call_tally *next_alike;
    ledger_sums sums;
    uint32_t untimed;        /* calls whose seconds are not yet in the sums */
    uint64_t compared_calls; /* in Tutti's turns */
    struct call_tally *older;
} call_tally;

enum { TALLY_BITS = 10 };
extern call_tally *tallies[1 << TALLY_BITS];
extern pthread_mutex_t tallies_mutex;

ALWAYS_INLINE void tallies_lock(void)
{
    if (job.threaded)
        pthread_mutex_lock(&tallies_mutex);
}

ALWAYS_INLINE void tallies_unlock(void)
{
    if (job.threaded)
        pthread_mutex_unlock(&tallies_mutex);
}

call_tally *tally_create(call_tally **list, const call_kind *kind);

ALWAYS_INLINE call_tally *tally_of(call_kind k)
{
    call_tally **const list = &tallies[hash_bits(
        (uintptr_t)k.site + (uintptr_t)k.communicator + k.size_class, TALLY_BITS)];
    for (call_tally *t = *list; t; t = t->next_alike) {
        const call_kind *const own = &t->kind;
        if (own->site == k.site && own->communicator == k.communicator &&
            own->algorithm == k.algorithm && own->reason == k.reason &&
            own->collective == k.collective && own->form == k.form && own->path == k.path &&
            own->size_class == k.size_class)
            return t;
    }
    const call_kind copy = k;
    return tally_create(list, &copy);
}

ALWAYS_INLINE void tally_count(call_tally *t, bool is_fast, size_t bytes, size_t block_bytes)
{
    t->sums.calls++;
    t->sums.fast_calls += is_fast;
    t->sums.bytes += bytes;
    t->sums.block_bytes += block_bytes;
}

/* One printable copy of each name. It takes the lock itself. */
const char *tallies_label(const char *name);

/* Of the blocking calls that Tutti served without a turn of --compare, waiting aside. */
double tallies_turnless_seconds(void);
/* Adds a row for each tally. `own` is this rank's comparison, or NULL. False without memory. */
bool tallies_list(ledger *l, const comparison *own);
