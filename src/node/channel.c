#include "node/channel.h"

#include "kernels/copy.h"
#include "node/rings.h"

/* Successive steps use distant lines, so that a reader's prefetcher leaves the next one alone. */
static slot *slot_of(const channel *c, int rank, step_number now)
{
    return &c->peers[rank].box->slots[now * 7 % SLOTS];
}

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

/* A message never wraps round the ring's end. */
static uint64_t next_in_ring(const channel *c, size_t bytes)
{
    const bool fits = c->ring_end % RING_BYTES + bytes <= RING_BYTES;
    return fits ? c->ring_end : round_up(c->ring_end, RING_BYTES);
}

void *channel_try_claim(channel *c, step_number now, size_t bytes, audience readers)
{
    const size_t in_ring = bytes > SLOT_BYTES ? round_up(bytes, 2 * CACHE_LINE) : 0;
    const uint64_t start = next_in_ring(c, in_ring);
    if (!make_room(c, now, start + in_ring) || (in_ring && !ring_hold(c, now)))
        return NULL;
    c->unread[c->newest++ % SLOTS] = (unread_message){now, readers, start};
    c->ring_end = start + in_ring;
    c->stamp = 2 * now + (in_ring > 0);
    return in_ring ? c->ring->base + start % RING_BYTES : slot_of(c, c->rank, now)->data;
}

void *channel_claim(channel *c, step_number now, size_t bytes, audience readers)
{
    void *message;
    for (unsigned turns = 0; !(message = channel_try_claim(c, now, bytes, readers));)
        node_idle(c->node, &turns);
    return message;
}

/* The next short message is likely to be as long as this one. Owning its lines beforehand takes
 * a round trip between cores out of its latency. */
static void prepare_ring(channel *c, step_number now, size_t bytes)
{
    const uint64_t start = next_in_ring(c, bytes);
    if (bytes <= 4 * KiB && make_room(c, now, start + bytes))
        prefetch_to_write(c->ring->base + start % RING_BYTES, bytes);
}

void channel_publish(channel *c)
{
    const step_number now = c->stamp / 2;
    const uint64_t start = c->unread[(c->newest - 1) % SLOTS].ring_start;
    slot *const s = slot_of(c, c->rank, now);
    if (c->stamp & 1)
        s->in_ring = c->ring->ref + start % RING_BYTES;
    atomic_store_explicit(&s->stamp, c->stamp, memory_order_release);
    if (c->stamp & 1)
        prepare_ring(c, now, c->ring_end - start);
}

bool channel_has(const channel *c, int writer, step_number now)
{
    return atomic_load_explicit(&slot_of(c, writer, now)->stamp, memory_order_acquire) / 2 == now;
}

void *channel_await(const channel *c, int writer, step_number now)
{
    slot *const s = slot_of(c, writer, now);
    uint64_t stamp;
    for (unsigned turns = 0;
         (stamp = atomic_load_explicit(&s->stamp, memory_order_acquire)) / 2 != now;)
        node_idle(c->node, &turns);
    return stamp & 1 ? node_address(c->node, s->in_ring) : s->data;
}

void channel_expect(const channel *c, int writer, step_number now)
{
    __builtin_prefetch(slot_of(c, writer, now));
}
