/* To time a call and find its tally would cost as much as the shortest calls do. So where those
 * follow each other densely, most that repeat an earlier one are only counted. The rest are timed
 * in their place, and so is any that turns out to wait for long. */
#pragma once

#include "mpi/comm/communicators.h"
#include "mpi/watch/lateness.h"

/* A short call on predefined types that has taken the fast path. */
typedef struct repeat {
    const site *site;
    MPI_Count sent, received;
    MPI_Datatype send_type, receive_type;
    int root;
    bool is_root;
    call_tally *tally;
    size_t bytes, block_bytes;
    watch *watch;
} repeat;

enum { REPEAT_BITS = 4, TIMED_ONE_IN_BITS = 6, POLLS_OF_A_LONG_WAIT = 32 };

typedef struct {
    bool is_on;
    unsigned polls;    /* since the untimed call began */
    double wait_began; /* once they are many */
} repeat_state;

extern repeat_state repeats;

/* Turns this on, where one thread calls and waits spin. */
void repeats_start(void);
/* After a blocking call that was timed. `r` is NULL unless it may be repeated. */
void repeats_note(watch *w, const repeat *r, double now);
void repeat_note_wait(const repeat *r);

ALWAYS_INLINE bool may_repeat(const arguments *a)
{
    return a->form == BLOCKING && !traits_of(a->collective)->uneven &&
           !is_neighborhood(a->collective);
}

ALWAYS_INLINE repeat *repeat_place(const watch *w, const site *s)
{
    return &w->repeats[hash_bits((uintptr_t)s, REPEAT_BITS)];
}

/* NULL if the call is to be timed. The ranks pick the same ones, in no rhythm that a program has.
 */
ALWAYS_INLINE const repeat *repeat_begin(const arguments *a, const void *returns_to,
                                         uintptr_t frame)
{
    const context *const x =
        may_repeat(a) && repeats.is_on && !job.declined ? context_of(a->comm) : NULL;
    const watch *const w = x ? x->watch : NULL;
    if (!w || !w->stream.is_dense || !hash_bits(w->counted_calls, TIMED_ONE_IN_BITS))
        return NULL;
    const site *const s = site_of(returns_to, frame);
    const repeat *const r = repeat_place(w, s);
    repeats.polls = 0;
    return r->site == s && r->tally->kind.collective == a->collective && r->root == a->root &&
                   r->sent == a->send.count && r->received == a->receive.count &&
                   r->send_type == a->send.type && r->receive_type == a->receive.type
               ? r
               : NULL;
}

ALWAYS_INLINE void repeat_end(const repeat *r, collective which)
{
    r->watch->counted_calls++;
    tally_count(r->tally, true, r->bytes, r->block_bytes);
    if (repeats.polls >= POLLS_OF_A_LONG_WAIT) {
        repeat_note_wait(r);
        return;
    }
    r->tally->untimed++;
    lateness_note_untimed(r->watch, collective_has_root(which), r->is_root);
}
