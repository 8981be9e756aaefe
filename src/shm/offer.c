#include "shm/offer.h"

enum { ACCEPTED = 1, PUSH_CLAIMED = 2, PUSHED = 4, FETCHED = 8, FAILED = 16 };
enum { REFUSED = PUSH_CLAIMED | PUSHED | FETCHED | FAILED };

static size_t senders_share(const flow *f, size_t bytes)
{
    const size_t ranks = (size_t)f->team->ranks;
    if (f->way.pulls)
        return 0;
    if (f->mutual)
        return bytes;
    if (direction_of(f) == ROOT_TO_ALL && !f->personal)
        return bytes / ranks & -(size_t)CACHE_LINE;
    /* A root has its own block to copy too. That is quicker, which leaves it some time. */
    const size_t roots = ranks > 2 ? 0 : bytes / (bytes <= 512 * KiB ? 4 : 6) & -(size_t)CACHE_LINE;
    return f->personal ? roots : bytes - roots;
}

void offer_make(offer *o, const flow *f, const char *from, size_t bytes)
{
    o->from = locate(f->team, from);
    o->pushed = senders_share(f, bytes);
    atomic_store_explicit(&o->state, o->pushed ? 0 : PUSH_CLAIMED | PUSHED, memory_order_relaxed);
}

static unsigned mark(offer *o, unsigned bits)
{
    const unsigned state = atomic_fetch_or_explicit(&o->state, bits, memory_order_acq_rel) | bits;
    OBSERVE(SHM_RELEASE, o);
    return state;
}

static unsigned state_of(offer *o)
{
    OBSERVE(SHM_ACQUIRE, o);
    return atomic_load_explicit(&o->state, memory_order_acquire);
}

static bool claims_push(offer *o, unsigned state)
{
    return (state & (ACCEPTED | PUSH_CLAIMED)) == ACCEPTED &&
           !(atomic_fetch_or_explicit(&o->state, PUSH_CLAIMED, memory_order_acq_rel) &
             PUSH_CLAIMED);
}

static offer_outcome outcome_of(unsigned state)
{
    if (~state & (PUSHED | FETCHED))
        return OFFER_OPEN;
    return state & FAILED ? OFFER_FAILED : OFFER_DONE;
}

offer_outcome offer_serve(offer *o, const flow *f, const channel_call *k, int receiver)
{
    unsigned state = state_of(o);
    if (claims_push(o, state)) {
        const bool copied = copy_to_rank(f, receiver, o->to, (char *)o->from.address, o->pushed);
        state = mark(o, copied ? PUSHED : PUSHED | FAILED);
    }
    /* One that has no room for the block need not even have looked. */
    if (!(state & (ACCEPTED | FETCHED)) && channel_has_left(k, receiver))
        return OFFER_DONE;
    return outcome_of(state);
}

void offer_withdraw(offer *o)
{
    unsigned state = atomic_load(&o->state);
    if (!(state & (ACCEPTED | FETCHED)))
        atomic_compare_exchange_strong(&o->state, &state, REFUSED);
}

bool offer_suits(const offer *o, const flow *f, const char *to)
{
    return to && (o->from.in_heap || !slows_kernel_copy(f->team, (uintptr_t)to, o->from.address));
}

void offer_accept(offer *o, const flow *f, char *to)
{
    if (!offer_suits(o, f, to)) {
        mark(o, REFUSED);
        return;
    }
    o->to = locate(f->team, to);
    const bool fetches_all = o->from.in_heap && !o->to.in_heap;
    if (fetches_all)
        o->pushed = 0;
    mark(o, fetches_all ? ACCEPTED | PUSH_CLAIMED | PUSHED : ACCEPTED);
}

static bool fetch(const offer *o, const flow *f, int sender, size_t at, size_t end)
{
    return copy_from_rank(f, sender, location_at(o->from, at), (char *)o->to.address + at,
                          end - at);
}

void offer_fetch(offer *o, const flow *f, int sender, size_t bytes)
{
    if (!(state_of(o) & FETCHED))
        mark(o, fetch(o, f, sender, o->pushed, bytes) ? FETCHED : FETCHED | FAILED);
}

void offer_fetch_through(offer *o, const flow *f, int sender, range place, char *room)
{
    if (mark(o, ACCEPTED | PUSH_CLAIMED | PUSHED) & FETCHED) /* it has been withdrawn */
        return;
    bool copied = true;
    room += o->from.address % PAGE_BYTES;
    for (size_t at = 0; copied && at < place.bytes; at += LARGEST_MESSAGE) {
        const range part = part_of(place, (range){at, LARGEST_MESSAGE});
        if ((copied = copy_from_rank(f, sender, location_at(o->from, at), room, part.bytes)))
            flow_deliver(f, part, room);
    }
    mark(o, copied ? FETCHED : FETCHED | FAILED);
}

offer_outcome offer_await(offer *o, const flow *f, int sender, bool takes_over)
{
    unsigned state = state_of(o);
    if (takes_over && claims_push(o, state))
        state = mark(o, fetch(o, f, sender, 0, o->pushed) ? PUSHED : PUSHED | FAILED);
    return outcome_of(state);
}

void offer_decline(offer *o)
{
    mark(o, PUSH_CLAIMED | PUSHED | FETCHED);
}
