/* The protocol that carries every message of the node path.
 *
 * The ranks of a communicator number their calls alike. In each round of a call, a rank may publish
 * one message in its own outbox, for an audience that it names. The message says which call it
 * belongs to and how long the block is, and its readers follow it. When a rank has read all that it
 * wants of a round, it raises its `finished` count. A sender looks at those counts only when it
 * wants memory back, so a short message costs one fetch.
 *
 * A rank publishes in rising order of steps. Only channel_idle waits. */
#pragma once

#include "core/kernels/copy.h"
#include "core/problem.h"
#include "shm/observer.h"
#include "shm/pingpong.h"

/* Blocks up to this size move in one round, and their senders do not wait for the receivers. */
#define EAGER_BYTES (4 * KiB)

/* How many bytes a sender may be ahead, with such blocks and with longer ones. */
enum { EAGER_WINDOW = 16 << 20, LONG_WINDOW = 4 * LARGEST_MESSAGE };

enum { CHANNEL_SPINS = 24, CALLS_REMEMBERED = 16, COLLECTIVE_BITS = 5, PROTOCOL_BITS = 3 };

typedef struct channel {
    node *node;
    int ranks, rank;
    peer *peers; /* by rank, this one included */
    int spins;   /* that are worth a try before a proper wait */
    napper napper;
    status failure; /* STATUS_DONE, or why no call can run any more */

    step_number last_call; /* its first step */
    uint32_t history;      /* a hash of all calls so far */
    uint32_t signatures[CALLS_REMEMBERED];

    /* The message being written. */
    slot *writing;
    uint64_t stamp;
    whereabouts whereabouts;
    /* Written with the flag. Any sooner, and a polling reader would take the slot's line back. */
    directions elsewhere;
    loan *loan;            /* or NULL */
    size_t prepared_bytes; /* of the last message, if the next should find its lines fetched */

    unsigned busy_slots; /* a bit for each that may still be read */
    unread slots[OUTBOX_SLOTS];
    account *account; /* of all other memory that may still be read */
    pingpongs pingpongs;

    int awaited; /* the sender of the message that was last found missing, or NOBODY */
    step_number awaited_step;
    int inboxes;    /* peers with a message from the courier */
    int *neighbors; /* the audience of a neighbourhood collective; made on first use */

    const struct shm_steps *latest_steps; /* in which its latest transfer ended */
} channel;

/* One call on a channel. */
typedef struct {
    channel *channel;
    step_number first;
    uint64_t signature; /* as it stands in a label */
    /* An earlier call is still open, so this one finishes no step. */
    bool overtakes;
} channel_call;

/* ---- Calls ---- */

/* Keeps old stamps and counts from being taken for new ones after the numbers have wrapped. */
void channel_forget_old_steps(channel *c);

/* `variant` is all else that the ranks must agree on, such as the root. Since the signature covers
 * every call so far, a rank that has made one call too many is found out by its next message. */
static inline channel_call channel_begin(channel *c, collective which, unsigned variant,
                                         unsigned protocol)
{
    const step_number first = c->last_call += LAST_ROUND + 1;
    c->history = c->history * 0x9e3779b1u + variant * COLLECTIVES + which;
    const uint32_t signature = ((c->history << PROTOCOL_BITS | protocol) << COLLECTIVE_BITS | which)
                                   << SIGNATURE_SHIFT &
                               SIGNATURE_MASK;
    c->signatures[(first >> ROUND_BITS) % CALLS_REMEMBERED] = signature;
    if (!(uint32_t)(first >> ROUND_BITS))
        channel_forget_old_steps(c);
    return (channel_call){c, first, signature, false};
}

/* Ends the channel on all ranks: whoever waits on it, now or later, fails. */
void channel_fail(channel *c, status why);

/* Looks for a reason that the awaited message will never come, which is slow. */
void channel_audit(channel *c);

/* Spins for a moment. Returns whether the message that was last missing has come. */
bool channel_spin(const channel *c);

/* Waits a turn. If `for_message`, it may stay until the message that was last missing has come. */
void channel_idle(channel *c, bool for_message, unsigned *turns);

/* ---- Sending ---- */

/* Successive steps use distant lines, so that a reader's prefetcher leaves the next one alone. */
static inline size_t slot_index(step_number step)
{
    return ((step >> ROUND_BITS) + step) * 7 % OUTBOX_SLOTS;
}

static inline bool channel_has_slot(const channel *c, step_number step, size_t bytes)
{
    return bytes <= SLOT_BYTES && !(c->busy_slots >> slot_index(step) & 1);
}

static inline void *channel_take_slot(channel *c, step_number step, audience readers)
{
    const size_t i = slot_index(step);
    c->busy_slots |= 1u << i;
    c->slots[i] = (unread){step, readers};
    c->stamp = step;
    c->whereabouts = IN_SLOT;
    c->writing = &c->peers[c->rank].box->slots[i];
    return c->writing->data;
}

void *channel_claim_slowly(channel *c, step_number step, size_t bytes, audience readers,
                           size_t window);

/* Where to write a round's message, or NULL until more of the earlier ones have been read. Of
 * those, `window` bytes may be waiting. Unless the audience includes the sender, it must not look
 * at the message again once that is published. */
static inline void *channel_claim(const channel_call *k, size_t round, size_t bytes,
                                  audience readers, size_t window)
{
    channel *const c = k->channel;
    const step_number step = k->first + round;
    void *const data = channel_has_slot(c, step, bytes)
                           ? channel_take_slot(c, step, readers)
                           : channel_claim_slowly(c, step, bytes, readers, window);
    if (data)
        OBSERVE(SHM_CLAIM, data, bytes, step, .readers = &readers, .slot = c->writing);
    return data;
}

/* Whether the readers of the claimed message get it itself, and not a copy. */
static inline bool channel_claim_is_shared(const channel *c)
{
    return c->whereabouts != BY_COURIER;
}

void channel_send_by_courier(channel *c);

ALWAYS_INLINE void channel_publish(const channel_call *k, size_t block_bytes, bool mark)
{
    channel *const c = k->channel;
    if (c->whereabouts == BY_COURIER)
        channel_send_by_courier(c);
    if (c->whereabouts != IN_SLOT) {
        c->writing->elsewhere.ref = c->elsewhere.ref;
        c->writing->elsewhere.bytes = c->elsewhere.bytes;
        c->writing->elsewhere.note = c->elsewhere.note;
    }
    c->writing->label =
        block_bytes << SIZE_SHIFT | k->signature | (mark ? LABEL_MARK : 0) | c->whereabouts;
    atomic_store_explicit(&c->writing->stamp, c->stamp, memory_order_release);
    if (c->napper.is_allowed)
        bell_ring(&c->peers[c->rank].box->bell);
    if (c->loan)
        atomic_store_explicit(&c->loan->is_published, true, memory_order_release);
    c->loan = NULL;
    OBSERVE(SHM_PUBLISH);
}

/* A word for the readers of the claimed message, which must be longer than SLOT_BYTES. */
static inline void channel_write_note(channel *c, size_t note)
{
    c->elsewhere.note = note;
}

/* ---- Receiving ---- */

/* It stays until this rank finishes the round. */
typedef struct {
    char *data;
    uint64_t label;
} message;

static inline size_t message_block_bytes(message m)
{
    return m.label >> SIZE_SHIFT;
}

static inline bool message_is_marked(message m)
{
    return m.label & LABEL_MARK;
}

static inline bool message_is_shared(message m)
{
    return (m.label & WHEREABOUTS_MASK) != BY_COURIER;
}

ALWAYS_INLINE uint64_t stamp_of(const slot *s)
{
    __builtin_prefetch(s->data + SLOT_BYTES - 1);
    return atomic_load_explicit(&s->stamp, memory_order_acquire);
}

/* Finds only a message that lies in its usual slot. */
ALWAYS_INLINE message channel_read_slot(const channel_call *k, int sender, step_number step)
{
    slot *const s = &k->channel->peers[sender].box->slots[slot_index(step)];
    if (stamp_of(s) != step || (s->label & (SIGNATURE_MASK | WHEREABOUTS_MASK)) != k->signature)
        return (message){0};
    OBSERVE(SHM_READ, .step = step, .peer = sender);
    return (message){s->data, s->label};
}

/* Spins for a moment, unless the message has come, or may lie among the overflow slots. */
ALWAYS_INLINE void channel_spin_for(const channel_call *k, int sender, step_number step)
{
    const outbox *const box = k->channel->peers[sender].box;
    for (int spins = k->channel->spins; spins > 0; spins--, relax())
        if (stamp_of(&box->slots[slot_index(step)]) == step ||
            atomic_load_explicit(&box->overflow, memory_order_relaxed))
            return;
}

message channel_read_slowly(const channel_call *k, int sender, step_number step);

/* Its data is NULL if it has not come, or if the channel has failed. */
static inline message channel_read(const channel_call *k, int sender, size_t round)
{
    const message m = channel_read_slot(k, sender, k->first + round);
    return m.data ? m : channel_read_slowly(k, sender, k->first + round);
}

/* Of a message that has been read. */
size_t channel_read_note(const channel_call *k, int sender, size_t round);

void channel_refuse_size(channel_call k, int sender, size_t theirs, size_t mine);

/* For a call whose ranks must agree on the size. If they do not, the channel fails. */
static inline message channel_read_exactly(const channel_call *k, int sender, size_t round,
                                           size_t block_bytes)
{
    const message m = channel_read(k, sender, round);
    if (!m.data || message_block_bytes(m) == block_bytes)
        return m;
    channel_refuse_size(*k, sender, message_block_bytes(m), block_bytes);
    return (message){0};
}

/* Waits for the first message of the next call, and gives its size of a block. */
status channel_peek(channel *c, int sender, size_t *block_bytes);

/* Starts fetching a message that will be read among many. */
static inline void channel_expect(const channel_call *k, int sender, size_t round)
{
    OBSERVE(SHM_EXPECT, .step = k->first + round);
    __builtin_prefetch(&k->channel->peers[sender].box->slots[slot_index(k->first + round)]);
}

/* Whether a rank will read no more of this call. */
static inline bool channel_has_left(const channel_call *k, int rank)
{
    return has_reached_step(
        atomic_load_explicit(&k->channel->peers[rank].box->finished, memory_order_acquire),
        (k->first | LAST_ROUND) - 1);
}

void channel_empty_inboxes(channel *c, step_number step);

ALWAYS_INLINE void channel_finish_step(channel *c, step_number step)
{
    if (c->inboxes)
        channel_empty_inboxes(c, step);
    atomic_store_explicit(&c->peers[c->rank].box->finished, step, memory_order_release);
    pingpong_keep_arrival(&c->pingpongs);
    OBSERVE(SHM_FINISH, .step = step);
}

static inline void channel_finish_round(const channel_call *k, size_t round)
{
    if (!k->overtakes)
        channel_finish_step(k->channel, k->first + round);
}

/* This rank will read no more of the call, though it may still send. */
static inline void channel_finish_reading(const channel_call *k)
{
    channel_finish_round(k, (k->first | LAST_ROUND) - 1 - k->first);
}

/* Readies the channel for the next call's message, while there is time. */
void channel_look_ahead(channel *c);

/* Ends all calls so far. */
ALWAYS_INLINE void channel_end(channel *c)
{
    outbox *const mine = c->peers[c->rank].box;
    const size_t next = slot_index(c->last_call + LAST_ROUND + 1);
    const uint32_t signature = c->signatures[(c->last_call >> ROUND_BITS) % CALLS_REMEMBERED];
    atomic_store_explicit(&mine->latest_call, c->last_call + signature, memory_order_relaxed);
    channel_finish_step(c, c->last_call + LAST_ROUND);
    if (c->prepared_bytes || c->busy_slots >> next & 1 || loans_have_surplus(c->node))
        channel_look_ahead(c);
    /* Wins the next slot beforehand. A store would hold up all later ones meanwhile. */
    if (!(c->busy_slots >> next & 1))
        prefetch_to_write((const char *)&mine->slots[next], sizeof(slot));
}
