#include "shm/channel.h"

#include "base/text.h"
#include "shm/courier.h"

#include <sched.h>

enum { CROWDED_SPINS = 48, TURNS_OF_A_LONG_WAIT = 32, TURNS_BETWEEN_AUDITS = 1024 };

/* Up to this size, the next message's lines are fetched beforehand. */
#define PREPARED_BYTES (4 * KiB)

void (*shm_observer)(const shm_event *);

/* ---- Failures ---- */

void channel_fail(channel *c, status why)
{
    int none = STATUS_DONE;
    atomic_compare_exchange_strong(&c->peers[0].box->failure, &none, (int)why);
    if (c->failure == STATUS_DONE)
        c->failure = why;
}

static const char *name_in(uint64_t signature)
{
    return collective_name((collective)(signature >> SIGNATURE_SHIFT) % (1 << COLLECTIVE_BITS));
}

static uint32_t signature_at(const channel *c, step_number step)
{
    return c->signatures[(step >> ROUND_BITS) % CALLS_REMEMBERED];
}

/* Ranks that differ only in their protocols have chosen by different sizes. */
static void refuse_call(channel *c, int other, uint64_t theirs, uint64_t mine)
{
    const uint64_t protocol = ((1 << PROTOCOL_BITS) - 1) << (SIGNATURE_SHIFT + COLLECTIVE_BITS);
    const uint64_t difference = (theirs ^ mine) & SIGNATURE_MASK;
    const bool sizes_differ = difference && !(difference & ~protocol);
    if (c->failure == STATUS_DONE)
        log_line("the ranks of a communicator have made different calls: on this node, its rank %d "
                 "calls %s where rank %d calls %s%s; `tutti run --check` says more",
                 other, name_in(theirs), c->rank, name_in(mine),
                 sizes_differ                       ? ", with another size"
                 : name_in(theirs) == name_in(mine) ? ", with another root, or after other calls"
                                                    : "");
    channel_fail(c, sizes_differ ? STATUS_TRUNCATED : STATUS_MISMATCH);
}

void channel_refuse_size(channel_call k, int sender, size_t theirs, size_t mine)
{
    channel *const c = k.channel;
    if (c->failure == STATUS_DONE)
        log_line("the ranks of %s disagree on its size: on this node, its rank %d has "
                 "%zu bytes, rank %d has %zu; `tutti run --check` says more",
                 name_in(k.signature), sender, theirs, c->rank, mine);
    channel_fail(c, STATUS_TRUNCATED);
}

static slot *find_overflow(const channel *c, uint64_t salt, pool_ref overflow, step_number step)
{
    _Atomic pool_ref *const tables = pool_address(c->node->pool, overflow);
    for (size_t table = 0; table < OVERFLOW_TABLES; table++) {
        const pool_ref ref = atomic_load_explicit(&tables[table], memory_order_acquire);
        slot *const slots = ref ? pool_address(c->node->pool, ref) : NULL;
        if (!slots)
            break;
        for (size_t way = 0; way < OVERFLOW_WAYS; way++) {
            slot *const s = &slots[overflow_index(salt, step, table, way)];
            if (stamp_of(s) == (step ^ salt))
                return s;
        }
    }
    return NULL;
}

static inline slot *find_slot(const channel *c, int sender, step_number step)
{
    outbox *const box = c->peers[sender].box;
    ASSUME(box);
    slot *const s = &box->slots[slot_index(step)];
    if (stamp_of(s) == step)
        return s;
    const pool_ref overflow = atomic_load_explicit(&box->overflow, memory_order_relaxed);
    return overflow ? find_overflow(c, box->salt, overflow, step) : NULL;
}

/* The sender may have ended the call without the message, or have stopped at an earlier call that
 * was not this rank's. */
void channel_audit(channel *c)
{
    const status failure = (status)atomic_load(&c->peers[0].box->failure);
    if (failure != STATUS_DONE)
        channel_fail(c, failure);
    if (c->awaited == NOBODY || failure != STATUS_DONE)
        return;
    const outbox *const box = c->peers[c->awaited].box;
    const bool has_passed =
        has_reached_step(atomic_load(&box->finished), c->awaited_step | LAST_ROUND);
    const uint64_t latest = atomic_load_explicit(&box->latest_call, memory_order_relaxed);
    const uint64_t theirs = latest & LAST_ROUND;
    const bool is_remembered = (c->last_call - (latest - theirs)) >> ROUND_BITS < CALLS_REMEMBERED;
    if (is_remembered && theirs != signature_at(c, latest))
        refuse_call(c, c->awaited, theirs, signature_at(c, latest));
    else if (has_passed && !find_slot(c, c->awaited, c->awaited_step))
        refuse_call(c, c->awaited, theirs, signature_at(c, c->awaited_step));
}

void channel_forget_old_steps(channel *c)
{
    const step_number long_ago = c->last_call - ((step_number)1 << (ROUND_BITS + 31));
    for (int rank = 0; rank < c->ranks; rank++)
        atomic_store(&c->peers[rank].finished, long_ago);
    for (size_t i = 0; i < OUTBOX_SLOTS; i++) {
        _Atomic uint64_t *const stamp = &c->peers[c->rank].box->slots[i].stamp;
        if (has_reached_step(long_ago, *stamp)) {
            *stamp = long_ago;
            c->busy_slots &= ~(1u << i);
        }
    }
}

/* ---- Sending ---- */

/* A sender that is far ahead looks only now and then, since each look delays its readers. */
static bool free_slot(channel *c, size_t i, bool insists)
{
    if (!(c->busy_slots >> i & 1))
        return true;
    const bool is_ahead =
        atomic_load_explicit(&c->peers[c->rank].box->overflow, memory_order_relaxed);
    if (!has_been_read(c->peers, c->rank, &c->slots[i], insists || !is_ahead || i == 0))
        return false;
    for (size_t other = 0; other < OUTBOX_SLOTS; other++)
        if (c->busy_slots >> other & 1 && has_been_read(c->peers, c->rank, &c->slots[other], false))
            c->busy_slots &= ~(1u << other);
    return true;
}

static void *lie_elsewhere(channel *c, whereabouts where, pool_ref ref, size_t bytes, char *address)
{
    c->whereabouts = where;
    c->elsewhere.ref = ref;
    c->elsewhere.bytes = bytes;
    return address;
}

void *channel_claim_slowly(channel *c, step_number step, size_t bytes, audience readers,
                           size_t window)
{
    const bool has_slot = free_slot(c, slot_index(step), false);
    if (has_slot && bytes <= SLOT_BYTES)
        return channel_take_slot(c, step, readers);
    pool_ref pingpong;
    if (has_slot && c->ranks == 2 && bytes <= PINGPONG_BYTES && !readers.includes_sender &&
        (pingpong = pingpong_take(&c->pingpongs, c->node))) {
        channel_take_slot(c, step, readers);
        return lie_elsewhere(c, IN_PINGPONG, pingpong, bytes,
                             pool_address(c->node->pool, pingpong));
    }
    status failure = STATUS_DONE;
    loan *const m = c->loan =
        loan_take(c->node, c->account, (unread){step, readers}, bytes > SLOT_BYTES ? bytes : 0,
                  !has_slot, window, &failure);
    if (failure != STATUS_DONE)
        channel_fail(c, failure);
    if (!m) {
        free_slot(c, slot_index(step), true);
        return NULL;
    }
    if (has_slot) {
        channel_take_slot(c, step, readers);
    } else {
        c->writing = m->overflow;
        c->stamp = step ^ c->peers[c->rank].box->salt;
        c->whereabouts = IN_SLOT;
    }
    if (!m->buffer)
        return c->writing->data;
    if (bytes <= PREPARED_BYTES)
        c->prepared_bytes = bytes;
    return lie_elsewhere(c, m->ref ? IN_POOL : BY_COURIER, m->ref ? m->ref : (uintptr_t)m->buffer,
                         bytes, m->buffer);
}

void channel_send_by_courier(channel *c)
{
    if (!courier_send(c->node, c->peers, c->rank, c->loan, c->elsewhere.bytes))
        channel_fail(c, STATUS_TRANSPORT_FAILED);
}

/* The next message is likely to be as long as the last. Owning its lines beforehand takes a round
 * trip between cores out of its latency. */
void channel_look_ahead(channel *c)
{
    free_slot(c, slot_index(c->last_call + LAST_ROUND + 1), false);
    const char *const next =
        c->prepared_bytes ? loans_prepare(c->node, c->account, c->prepared_bytes) : NULL;
    if (next)
        prefetch_to_write(next, c->prepared_bytes);
    c->prepared_bytes = 0;
    if (loans_have_surplus(c->node))
        loans_collect(c->node);
}

/* ---- Receiving ---- */

static char *address_of(const channel_call *k, int sender, step_number step, slot *s)
{
    channel *const c = k->channel;
    const whereabouts where = s->label & WHEREABOUTS_MASK;
    if (where == IN_SLOT)
        return s->data;
    if (k->overtakes && where != IN_POOL) /* the other two kinds are taken in order */
        return NULL;
    status failure = STATUS_NO_MEMORY;
    char *address;
    if (where == BY_COURIER && sender == c->rank) {
        address = (char *)s->elsewhere.ref;
    } else if (where == BY_COURIER) {
        c->inboxes += !c->peers[sender].inbox;
        address = courier_receive(c->node, &c->peers[sender], step, &failure);
    } else {
        address = pool_address(c->node->pool, s->elsewhere.ref);
    }
    if (!address && failure != STATUS_PENDING)
        channel_fail(c, failure);
    if (where == IN_PINGPONG && !c->pingpongs.arriving) {
        /* This rank will write there next, so it takes the lines for good as it fetches them. */
        prefetch_to_write(address, smaller(s->elsewhere.bytes, EAGER_BYTES));
        c->pingpongs.arriving = s->elsewhere.ref;
    }
    return address;
}

message channel_read_slowly(const channel_call *k, int sender, step_number step)
{
    channel *const c = k->channel;
    slot *const s = find_slot(c, sender, step);
    c->awaited = s ? NOBODY : sender;
    c->awaited_step = step;
    if (!s)
        return (message){0};
    if ((s->label & SIGNATURE_MASK) != k->signature) {
        refuse_call(c, sender, s->label, k->signature);
        return (message){0};
    }
    OBSERVE(SHM_READ, .step = step, .peer = sender);
    return (message){address_of(k, sender, step, s), s->label};
}

size_t channel_read_note(const channel_call *k, int sender, size_t round)
{
    return find_slot(k->channel, sender, k->first + round)->elsewhere.note;
}

void channel_empty_inboxes(channel *c, step_number step)
{
    c->inboxes = 0;
    for (int rank = 0; rank < c->ranks; rank++)
        c->inboxes += courier_keeps_inbox(&c->peers[rank], step);
}

/* ---- Waiting ---- */

/* Whether a rank that last ran on this processor has yet to reach the step. */
static bool is_in_the_way(const channel *c, step_number step)
{
    outbox *const mine = c->peers[c->rank].box;
    const int here = sched_getcpu();
    atomic_store_explicit(&mine->processor, here, memory_order_relaxed);
    atomic_store_explicit(&mine->waiting_in, step, memory_order_relaxed);
    for (int rank = 0; rank < c->ranks; rank++) {
        const outbox *const other = c->peers[rank].box;
        if (other->processor == here && !has_reached_step(other->waiting_in, step) &&
            !has_reached_step(other->finished, step))
            return true;
    }
    return false;
}

static void pass_turn(channel *c, unsigned *turns)
{
    if (loans_have_surplus(c->node))
        loans_collect(c->node);
    node_idle(c->node, turns);
    if (*turns % TURNS_BETWEEN_AUDITS == 0)
        channel_audit(c);
}

bool channel_spin(const channel *c)
{
    for (int spins = c->spins; spins > 0; spins--, relax())
        if (find_slot(c, c->awaited, c->awaited_step))
            return true;
    return false;
}

static void nap_for(channel *c, int sender, step_number step)
{
    bell *const b = &c->peers[sender].box->bell;
    const unsigned heard = b->rings;
    if (!find_slot(c, sender, step) && !node_runs_wait_callback())
        nap(&c->napper, b, heard);
}

void channel_idle(channel *c, bool for_message, unsigned *turns)
{
    const int sender = c->awaited;
    const step_number step = c->awaited_step;
    if (!for_message || sender == NOBODY) {
        pass_turn(c, turns);
        return;
    }
    /* A yield costs two context switches, which a short spin often saves. */
    if (c->node->crowded && !is_in_the_way(c, step))
        for (int spin = 0; spin < CROWDED_SPINS && !find_slot(c, sender, step); spin++)
            relax();
    if (c->napper.is_allowed)
        nap_for(c, sender, step);
    const unsigned before = *turns = (unsigned)larger(*turns, c->spins ? 0 : TURNS_BEFORE_POLLING);
    while (!find_slot(c, sender, step) && c->failure == STATUS_DONE)
        pass_turn(c, turns);
    /* After a long wait the next is likely to be long too, and the host may have work meanwhile. */
    c->spins = c->node->crowded || *turns - before > TURNS_OF_A_LONG_WAIT ? 0 : CHANNEL_SPINS;
    c->awaited = NOBODY;
}

status channel_peek(channel *c, int sender, size_t *block_bytes)
{
    const step_number step = c->awaited_step = c->last_call + LAST_ROUND + 1;
    unsigned turns = 0;
    c->awaited = sender;
    channel_idle(c, true, &turns);
    const slot *const s = find_slot(c, sender, step);
    *block_bytes = s ? s->label >> SIZE_SHIFT : 0;
    return c->failure;
}
