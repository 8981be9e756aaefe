/* What a communicator's blocking calls have come to, so that the next like them needs no describing
 * and no choosing. Either way sends the same messages, so each rank decides for itself. */
#pragma once

#include "exec/p2p/script.h"
#include "select/select.h"

enum { RESOLVED_BITS = 6, RESOLVED_CALLS = 1 << RESOLVED_BITS };

/* Whether one size tells all that this rank knows of the blocks. Between nodes, that holds in a v
 * form too, away from its root. */
ALWAYS_INLINE bool has_one_size(collective which, int root, const problem *x)
{
    return traits_of(which)->uneven ? collective_has_root(which) && x->placement && root != x->rank
                                    : !is_neighborhood(which);
}

/* In one group and with one size, this settles the problem, and so the choice and the plan. */
typedef struct {
    size_t bytes, unit;
    collective collective;
    int root;
    bool in_place;
} call_key;

typedef struct {
    call_key key;
    choice choice;
    bool is_ready; /* to be run from here */
    /* Of a plan, which gets its script when it comes a second time. */
    script *script; /* or NULL */
    step telling;   /* a copy, unless this rank must peek at the size: see request/peek.h */
    bool has_come_again, wants_full_blocks;
} resolved_call;

/* All zeros is empty. */
typedef struct {
    /* By form: all shorter calls, from any root, resolve to the flat algorithm in its eager form.
     */
    uint16_t eager_below[PERSISTENT][COLLECTIVES];
    uint32_t stay[PERSISTENT]; /* likewise, a bit for each collective; see dispatch/local.h */
    resolved_call **others;    /* made on first use, and so is each of them */
} resolved_calls;

/* Gives that size, which it works out while it is 0. */
size_t resolved_eager_below(resolved_calls *all, const abilities *can, const problem *blank,
                            collective which, form shape);

/* Notes a call that is about to run. NULL if it is not one to be repeated. */
resolved_call *resolved_note(resolved_calls *all, const abilities *can, const call *c,
                             const choice *made);
/* Sends each call the long way once more. The one that is running keeps its entry. */
void resolved_doubt(resolved_calls *all);
/* For when the preferences have changed, and for the end. */
void resolved_forget(resolved_calls *all);

ALWAYS_INLINE resolved_call **resolved_place(const resolved_calls *all, call_key key)
{
    const size_t hash = hash_bits(key.bytes * COLLECTIVES + key.collective, RESOLVED_BITS);
    return &all->others[(hash + (unsigned)key.root) % RESOLVED_CALLS];
}

ALWAYS_INLINE bool call_keys_equal(call_key a, call_key b)
{
    return a.bytes == b.bytes && a.unit == b.unit && a.collective == b.collective &&
           a.root == b.root && a.in_place == b.in_place;
}

ALWAYS_INLINE const resolved_call *resolved_find(const resolved_calls *all, call_key key)
{
    const resolved_call *const r = all->others ? *resolved_place(all, key) : NULL;
    return r && r->is_ready && call_keys_equal(r->key, key) ? r : NULL;
}
