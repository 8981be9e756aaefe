#include "node/channel.h"

#include "base/text.h"
#include "node/rings.h"

#include <sched.h>
#include <stdlib.h>

enum { CROWDED_SPINS = 48, MESSAGES_BETWEEN_LOOKS = 16 };

/* Up to this size, the next message's lines are fetched beforehand. */
#define PREPARED_BYTES (4 * KiB)

static bool has_been_read(channel *c, const unread_message *m)
{
    for (int i = 0; i < m->readers.count; i++) {
        correspondent *const reader = &c->peers[m->readers.ranks[i]];
        if (reader->finished < m->step) {
            reader->finished = atomic_load_explicit(&reader->box->finished, memory_order_acquire);
            if (reader->finished < m->step)
                return false;
        }
    }
    return true;
}

/* Forgets old messages until none holds the slot of this step, or the ring up to `ring_end`. */
static bool make_room(channel *c, step_number now, uint64_t ring_end)
{
    for (; c->oldest != c->newest; c->oldest++) {
        const unread_message *const m = &c->unread[c->oldest % SLOTS];
        if (now - m->step < SLOTS && ring_end - m->ring_start <= RING_BYTES)
            break;
        if (!has_been_read(c, m))
            return false;
    }
    return true;
}

/* A message never wraps round the ring's end. It has its pages to itself, since a reader's
 * prefetcher runs on to the end of a page, and would take the next message's lines. */
static uint64_t next_in_ring(const channel *c, size_t bytes)
{
    const bool fits = c->ring_end % RING_BYTES + bytes <= RING_BYTES;
    return fits ? c->ring_end : round_up(c->ring_end, RING_BYTES);
}

void channel_sense_distance(channel *c, int rank)
{
    if (!c->node->processor->clustered || c->node->crowded)
        return;
    correspondent *const peer = &c->peers[rank];
    const bool distant = is_slow_to_fetch(&peer->box->finished);
    const step_number finished = atomic_load_explicit(&peer->box->finished, memory_order_acquire);
    if (finished == peer->finished) /* the line had not left this core */
        return;
    peer->finished = finished;
    c->distance =
        distant ? c->distance + (c->distance < FARTHEST) : c->distance - (c->distance > 0);
}

void *channel_try_claim(channel *c, step_number now, size_t bytes, audience readers)
{
    if (bytes <= SLOT_BYTES)
        return make_room(c, now, c->ring_end) ? channel_take_slot(c, now, readers) : NULL;
    if (c->ranks == 2 && bytes <= SHUTTLE_BYTES && make_room(c, now, c->ring_end) &&
        (c->ref = shuttle_take(&c->shuttles, c->node))) {
        channel_take_slot(c, now, readers);
        c->stamp++;
        c->shuttle_bytes = bytes;
        return node_address(c->node, c->ref);
    }
    const uint64_t start = next_in_ring(c, bytes), end = start + round_up(bytes, PAGE_BYTES);
    if (!make_room(c, now, end) || !ring_hold(c, now))
        return NULL;
    if (bytes > PREPARED_BYTES && c->long_messages++ % MESSAGES_BETWEEN_LOOKS == 0)
        channel_sense_distance(c, readers.ranks[readers.ranks[0] == c->rank && readers.count > 1]);
    c->ring_end = start;
    channel_take_slot(c, now, readers);
    c->stamp++;
    c->ring_end = end;
    c->ring_bytes = bytes;
    c->shuttle_bytes = 0;
    c->ref = c->ring->ref + start % RING_BYTES;
    return c->ring->base + start % RING_BYTES;
}

void *channel_wait_to_claim(channel *c, step_number now, size_t bytes, audience readers)
{
    void *message;
    for (unsigned turns = 0; !(message = channel_try_claim(c, now, bytes, readers));)
        node_idle(c->node, &turns);
    return message;
}

/* The next message is likely to be as long as the last. Owning its lines beforehand takes a round
 * trip between cores out of its latency. */
void channel_look_ahead(channel *c, step_number now)
{
    const size_t bytes = c->ring_bytes;
    const uint64_t start = next_in_ring(c, bytes);
    c->ring_bytes = 0;
    if (bytes && bytes <= PREPARED_BYTES && make_room(c, now, start + bytes))
        prefetch_to_write(c->ring->base + start % RING_BYTES, bytes);
    if (now < c->clear_until)
        return;
    /* Stops short of the latest messages, whose readers are probably not done. */
    make_room(c, now + SLOTS - 2, c->ring_end);
    const step_number oldest = c->oldest == c->newest ? now + 1 : c->unread[c->oldest % SLOTS].step;
    c->clear_until = oldest + SLOTS - 1;
}

/* Whether a rank that last ran on this processor has yet to reach the step. */
static bool is_in_the_way(const channel *c, step_number now)
{
    outbox *const mine = c->peers[c->rank].box;
    const int here = sched_getcpu();
    atomic_store_explicit(&mine->processor, here, memory_order_relaxed);
    atomic_store_explicit(&mine->waiting_in, now, memory_order_relaxed);
    for (int rank = 0; rank < c->ranks; rank++) {
        const outbox *const other = c->peers[rank].box;
        if (other->processor == here && other->waiting_in < now && other->finished < now)
            return true;
    }
    return false;
}

void channel_wait_for(const channel *c, int writer, step_number now)
{
    /* A yield costs two context switches, which a short spin often saves. */
    if (c->node->crowded && !is_in_the_way(c, now))
        for (int spin = 0; spin < CROWDED_SPINS && !channel_has(c, writer, now); spin++)
            relax();
    for (unsigned turns = 0; !channel_has(c, writer, now);)
        node_idle(c->node, &turns);
}

void channel_disagree(const channel *c, int writer, size_t block_bytes)
{
    complain("the ranks of a collective disagree on its size: rank %d has %zu bytes, rank %d has "
             "%zu; `tutti run --check` names the call",
             writer, block_bytes, c->rank, c->block_bytes);
    abort();
}
