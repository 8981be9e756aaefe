/* A neighbourhood collective. A rank publishes its blocks for its destinations in as few messages
 * as hold them, and reads those of its sources in whatever order they come. */
#include "algorithms/shm/neighbor.h"

#include "algorithms/shm/shm.h"
#include "algorithms/shm/stream.h"
#include "base/clock.h"
#include "core/edge_blocks.h"

#include <stdlib.h>

/* A receiver that is held up by another of its sources finishes no round. After so long, the sender
 * goes on without it. */
enum { PATIENCE_NANOSECONDS = 20000000, STALLS_BETWEEN_LOOKS = 256 };

/* Stays in the nearest cache while it fills several places. */
#define LOOP_FRAGMENT (16 * KiB)

static const problem *problem_of(const transfer *x)
{
    return &x->whole->problem;
}

static range as_range(edge_block b)
{
    return (range){b.at, b.bytes};
}

/* ---- Sending ---- */

/* Where a block lies, if it is worth an offer. */
static const char *lent_address(const transfer *x, range block)
{
    if (block.bytes < smaller(x->threshold, ZERO_COPY_BYTES) || !block.bytes)
        return NULL;
    const char *const address = buffer_address(x->flow.in.data, block.at, block.bytes);
    const bool gains =
        address && ((block.bytes >= x->threshold && x->flow.team->node->single_copy) ||
                    locate(x->flow.team, address).in_heap);
    return gains ? address : NULL;
}

/* An offer has a line to itself, and a long part begins one. */
static size_t alignment_for(size_t bytes, bool is_offer)
{
    return is_offer || bytes >= 4 * (size_t)CACHE_LINE ? CACHE_LINE : sizeof(uint64_t);
}

typedef struct {
    bool lends;
    size_t fragment; /* the most data that it takes */

    size_t entries, data_bytes, alignment;
    bool has_offers;
    edge_cursor end;
} contents;

static size_t data_start(const contents *c)
{
    return round_up(c->entries * sizeof(edge_entry), c->alignment);
}

/* An allgather's block is there once for all, unless it is lent. */
static int receivers_in_walk(const transfer *x, bool lends)
{
    const int count = problem_of(x)->neighborhood->destinations.partner_count;
    return x->flow.personal || lends ? count : 1;
}

/* Goes through the blocks that the next message takes. With `message` NULL it measures them. */
ALWAYS_INLINE void walk(transfer *x, contents *c, char *message)
{
    const problem *const p = problem_of(x);
    const partner *const partners = p->neighborhood->destinations.partners;
    const size_t start = message ? data_start(c) : 0;
    edge_cursor at = x->edges.next;
    size_t entries = 0, used = 0, taken = 0;
    while (at.partner < receivers_in_walk(x, c->lends)) {
        const partner *const to = &partners[at.partner];
        const range block = as_range(block_to_send(p, to->edges[at.block]));
        const char *const lent = c->lends ? lent_address(x, block) : NULL;
        const size_t rest = lent ? sizeof(offer) : block.bytes - at.offset;
        const size_t alignment = alignment_for(rest, lent), place = round_up(used, alignment);
        const size_t occupied = round_up((entries + 1) * sizeof(edge_entry), CACHE_LINE) + place;
        const size_t room = smaller(LARGEST_MESSAGE - smaller(occupied, LARGEST_MESSAGE),
                                    lent ? rest : c->fragment - taken);
        const size_t bytes = rest <= room ? rest : lent ? 0 : room & -(size_t)CACHE_LINE;
        if (occupied > LARGEST_MESSAGE || (rest && !bytes))
            break;
        const bool is_last = bytes == rest && at.block + 1 == blocks_between(p, to);
        if (message) {
            const int receiver = x->flow.personal || c->lends ? to->rank : EVERYONE;
            edge_entry e = edge_entry_for(receiver, at.block, block.bytes, start + place, bytes);
            e.is_offer = lent != NULL;
            e.is_last = is_last;
            e.ends_table = entries + 1 == c->entries;
            ((edge_entry *)message)[entries] = e;
            if (lent)
                offer_make((offer *)(message + start + place), &x->flow, lent, block.bytes);
            else
                flow_fill(&x->flow, x->call.channel, (range){block.at + at.offset, bytes},
                          message + start + place);
        }
        entries++;
        used = place + bytes;
        taken += lent ? 0 : bytes;
        c->alignment = larger(c->alignment, alignment);
        c->has_offers |= lent != NULL;
        at = is_last         ? (edge_cursor){at.partner + 1, 0, 0}
             : bytes == rest ? (edge_cursor){at.partner, at.block + 1, 0}
                             : (edge_cursor){at.partner, at.block, at.offset + bytes};
        if (bytes < rest)
            break;
    }
    c->entries = entries;
    c->data_bytes = used;
    c->end = at;
}

static bool is_complete(const transfer *x, const contents *c)
{
    return c->end.partner == receivers_in_walk(x, c->lends);
}

/* A call lends only if one message then holds all of it. So no receiver waits for a later message
 * while the sender waits for another's answer. */
static contents measure(transfer *x)
{
    if (!x->sent && x->steps->lends && x->flow.longest >= smaller(x->threshold, ZERO_COPY_BYTES)) {
        contents c = {true, LARGEST_MESSAGE, .alignment = 1};
        walk(x, &c, NULL);
        if (c.has_offers && is_complete(x, &c))
            return c;
    }
    /* Messages that are staged for an absent reader are limited in number. */
    const size_t each = (x->flow.longest <= EAGER_BYTES && !x->fragment) || x->window > EAGER_WINDOW
                            ? LARGEST_MESSAGE
                            : own_fragment_bytes(x, x->flow.longest, false);
    contents c = {false, each * (size_t)receivers_in_walk(x, false), .alignment = 1};
    walk(x, &c, NULL);
    return c;
}

bool list_neighbors(channel *c, const edge_list *destinations)
{
    if (!(c->neighbors = malloc((size_t)destinations->partner_count * sizeof *c->neighbors))) {
        channel_fail(c, STATUS_NO_MEMORY);
        return false;
    }
    for (int i = 0; i < destinations->partner_count; i++)
        c->neighbors[i] = destinations->partners[i].rank;
    return true;
}

static progress wait_for_readers(transfer *x)
{
    if (x->is_nonblocking || ++x->edges.stalls % STALLS_BETWEEN_LOOKS)
        return STALLED;
    const uint64_t now = monotonic_nanoseconds();
    if (!x->edges.stalled_since)
        x->edges.stalled_since = now;
    if (now - x->edges.stalled_since > PATIENCE_NANOSECONDS)
        x->window = SIZE_MAX;
    return STALLED;
}

/* Once an offer has failed, all blocks are sent after all, and no further answer is awaited. */
static bool serve_offers(transfer *x)
{
    bool is_open = false;
    for (const edge_entry *e = (const edge_entry *)x->offers;; e++) {
        offer *const o = e->is_offer ? (offer *)(x->offers + e->at) : NULL;
        if (o && (x->withdraws || x->resends))
            offer_withdraw(o);
        const offer_outcome outcome =
            o ? offer_serve(o, &x->flow, &x->call, e->receiver) : OFFER_DONE;
        is_open |= outcome == OFFER_OPEN;
        x->resends |= outcome == OFFER_FAILED;
        if (e->ends_table)
            break;
    }
    if (!is_open)
        x->offers = NULL;
    return !is_open;
}

static progress send(transfer *x)
{
    const edge_list *const destinations = &problem_of(x)->neighborhood->destinations;
    channel *const line = x->call.channel;
    if (!destinations->partner_count)
        return ENDED;
    if (x->offers && !serve_offers(x))
        return STALLED;
    if (x->edges.has_offered && !x->resends)
        return ENDED;
    if (!line->neighbors && !list_neighbors(line, destinations))
        return STALLED;
    contents c = measure(x);
    const audience readers = {line->neighbors, destinations->partner_count, NOBODY, c.has_offers};
    const size_t bytes = round_up(data_start(&c) + c.data_bytes, sizeof(uint64_t));
    char *const message = transfer_claim(x, x->sent, bytes, readers);
    if (!message)
        return wait_for_readers(x);
    /* Readers poll a slot's line, and would take it away between one store and the next. */
    _Alignas(edge_entry) char draft[SLOT_BYTES];
    const bool is_drafted = bytes <= SLOT_BYTES && !c.has_offers;
    walk(x, &c, is_drafted ? memset(draft, 0, sizeof draft) : message);
    if (is_drafted)
        copy_backwards(message, draft, bytes);
    if (c.has_offers) {
        x->offers = channel_claim_is_shared(line) ? message : NULL;
        x->resends = !x->offers;
    }
    channel_publish(&x->call, x->edges.next.offset, false);
    x->sent++;
    x->edges.stalled_since = 0;
    x->edges.has_offered |= c.has_offers;
    if (!c.has_offers)
        x->edges.next = c.end;
    return c.has_offers || !is_complete(x, &c) ? MOVED : ENDED;
}

/* ---- Receiving ---- */

static bool has_bit(const uint64_t *bits, int i)
{
    return bits[i / 64] >> i % 64 & 1;
}

static void set_bit(uint64_t *bits, int i, bool value)
{
    bits[i / 64] = (bits[i / 64] & ~((uint64_t)1 << i % 64)) | (uint64_t)value << i % 64;
}

static void answer(transfer *x, int sender, const edge_entry *e, offer *o, int edge)
{
    const size_t at = place_to_fill(problem_of(x), edge).at;
    answer_offer(x, o, sender, (range){at, e->block_bytes});
    offer_fetch(o, &x->flow, sender, e->block_bytes);
    x->offered++;
}

/* Returns whether more is to come. A block that does not fit is passed over. */
static bool take_parts(transfer *x, const partner *source, message m)
{
    const problem *const p = problem_of(x);
    bool has_unanswered = false;
    for (const edge_entry *e = (const edge_entry *)m.data;; e++) {
        if (e->receiver == p->rank || e->receiver == EVERYONE) {
            const edge_run edges = edges_filled(p, source, e->block);
            const size_t offset = e == (const edge_entry *)m.data ? message_block_bytes(m) : 0;
            const bool can_answer = e->is_offer && message_is_shared(m);
            if (!fits_places(p, edges, e->block_bytes)) {
                x->outcome = STATUS_TRUNCATED;
                if (can_answer)
                    offer_decline((offer *)(m.data + e->at));
            } else if (can_answer) {
                answer(x, source->rank, e, (offer *)(m.data + e->at), *edges.first);
            } else if (e->is_offer) {
                has_unanswered = true;
            } else {
                for (const int *edge = edges.first; edge < edges.end; edge++)
                    flow_deliver(&x->flow, (range){place_to_fill(p, *edge).at + offset, e->bytes},
                                 m.data + e->at);
            }
            if (e->is_last)
                return has_unanswered;
        }
        if (e->ends_table)
            return true;
    }
}

static void begin_round(transfer *x, const edge_list *sources)
{
    for (int word = 0; word * 64 < sources->partner_count; word++) {
        x->is_missing[word] = x->received ? x->has_more[word] : UINT64_MAX;
        x->has_more[word] = 0;
    }
    for (int i = 0; sources->partner_count > 1 && i < sources->partner_count; i++)
        if (has_bit(x->is_missing, i))
            channel_expect(&x->call, sources->partners[i].rank, x->received);
}

/* Returns how many are still missing. The wait for one of several must not pass over the others. */
static int read_messages(transfer *x, const edge_list *sources)
{
    channel *const line = x->call.channel;
    int missing = 0, awaited = NOBODY;
    for (int i = 0; i < sources->partner_count; i++) {
        if (!has_bit(x->is_missing, i))
            continue;
        if (!x->is_nonblocking && !x->is_sending && !missing)
            channel_spin_for(&x->call, sources->partners[i].rank, x->call.first + x->received);
        const message m = channel_read(&x->call, sources->partners[i].rank, x->received);
        if (!m.data) {
            missing++;
            awaited = line->awaited;
            continue;
        }
        const bool more = take_parts(x, &sources->partners[i], m);
        set_bit(x->is_missing, i, false);
        set_bit(x->has_more, i, more);
        x->unfinished += more;
    }
    line->awaited = awaited;
    if (missing > 1 && ++x->edges.misses % STALLS_BETWEEN_LOOKS == 0)
        channel_audit(line);
    line->awaited = missing > 1 ? NOBODY : awaited;
    return missing;
}

/* How the offers of one source have turned out. An allgather's block then fills its other places.
 */
static offer_outcome await_offers(transfer *x, const partner *source)
{
    const problem *const p = problem_of(x);
    const message m = channel_read(&x->call, source->rank, 0);
    offer_outcome all = OFFER_DONE;
    for (const edge_entry *e = (const edge_entry *)m.data; m.data && message_is_shared(m); e++) {
        const edge_run edges = edges_filled(p, source, e->block);
        if (e->is_offer && e->receiver == p->rank && fits_places(p, edges, e->block_bytes)) {
            const offer_outcome one =
                offer_await((offer *)(m.data + e->at), &x->flow, source->rank, x->is_nonblocking);
            if (one == OFFER_OPEN)
                return one;
            all = one == OFFER_FAILED ? one : all;
            for (const int *edge = edges.first + 1; one == OFFER_DONE && edge < edges.end; edge++)
                buffer_copy(x->flow.out.data, place_to_fill(p, *edge).at, x->flow.out.data,
                            place_to_fill(p, *edges.first).at, e->block_bytes);
        }
        if (e->ends_table)
            break;
    }
    return all;
}

static bool await_all_offers(transfer *x, const edge_list *sources)
{
    for (; x->cursor < sources->partner_count; x->cursor++) {
        const offer_outcome outcome = await_offers(x, &sources->partners[x->cursor]);
        if (outcome == OFFER_OPEN)
            return false;
        if (outcome == OFFER_FAILED) {
            set_bit(x->has_more, x->cursor, true);
            x->unfinished++;
        }
    }
    x->offered = 0;
    return true;
}

/* Copies some more of what this rank sends to itself. False if nothing is left. */
static bool copy_loop(transfer *x)
{
    const problem *const p = problem_of(x);
    const neighborhood *const n = p->neighborhood;
    if (x->edges.loops == loop_blocks(p))
        return false;
    const range block = as_range(block_to_send(p, n->destinations.self.edges[x->edges.loops]));
    const edge_run edges = edges_filled(p, &n->sources.self, (size_t)x->edges.loops);
    const bool fits = fits_places(p, edges, block.bytes);
    const range part = part_of(block, (range){x->own_copied, LOOP_FRAGMENT});
    const char *const from =
        part.bytes ? buffer_address(x->flow.in.data, part.at, part.bytes) : NULL;
    for (const int *edge = edges.first; fits && edge < edges.end; edge++) {
        const size_t at = place_to_fill(p, *edge).at + x->own_copied;
        if (from && x->flow.may_stream)
            flow_deliver(&x->flow, (range){at, part.bytes}, from);
        else if (from)
            buffer_write(x->flow.out.data, at, part.bytes, from);
        else
            buffer_copy(x->flow.out.data, at, x->flow.in.data, part.at, part.bytes);
    }
    if (!fits)
        x->outcome = STATUS_TRUNCATED;
    if ((x->own_copied += part.bytes) == block.bytes) {
        x->own_copied = 0;
        x->edges.loops++;
    }
    return true;
}

/* Loops fill the time in which a message is missing. Short ones go first, since a look at a message
 * that is being written delays it. */
static progress receive(transfer *x)
{
    enum { BEGINNING, READING, AWAITING };
    const edge_list *const sources = &problem_of(x)->neighborhood->sources;
    if (x->stage == BEGINNING) {
        while (x->flow.longest <= EAGER_BYTES && copy_loop(x))
            continue;
        begin_round(x, sources);
        x->stage = READING;
    }
    if (x->stage == READING && !read_messages(x, sources))
        x->stage = AWAITING;
    /* This rank's own offers last only until it finishes the round. */
    if (x->stage == READING || (x->offered && !await_all_offers(x, sources)) || x->offers ||
        (x->is_sending && !x->sent))
        return copy_loop(x) ? MOVED : STALLED;
    if (!x->unfinished && x->is_sending)
        return copy_loop(x) ? MOVED : ENDED;
    while (!x->unfinished && copy_loop(x))
        continue;
    return transfer_end_round(x, x->received, !x->unfinished);
}

/* On a grid, where a rank reads from each of its neighbours. */
static estimate cost_of(const setting *s, bool lends)
{
    const distance far = widest_distance(s);
    const size_t others = smaller(s->ranks - 1, USUAL_NEIGHBORS);
    const size_t sent = traits_of(s->collective)->personal ? others : 1;
    const uint64_t copying = sent * s->bytes * byte_time(IN_CACHE) +
                             others * read_time(far, share_of(s->bytes, sent), 1);
    const uint64_t lending =
        others * (line_time(far) + KERNEL_TIME + s->bytes * (KERNEL_BYTE_TIME + byte_time(far)));
    return taking((lends ? 3 : 1) * flag_time(far, others) + (lends ? lending : copying));
}

static estimate stream_cost(const setting *s)
{
    return cost_of(s, false);
}

static estimate lending_cost(const setting *s)
{
    return cost_of(s, s->bytes >= s->threshold);
}

static const shm_steps neighbor_lending_steps;
static const shm_steps neighbor_steps = {send, receive, .twin = &neighbor_lending_steps};
static const shm_steps neighbor_lending_steps = {send, receive, .lends = true,
                                                 .twin = &neighbor_steps};

#define STREAMS(which)                                                                            \
    SHM_ALGORITHM(which, stream, neighbor_steps, stream_cost, on_node, FRAGMENT(0));              \
    SHM_ALGORITHM(which, single_copy, neighbor_lending_steps, lending_cost, on_node, FRAGMENT(0), \
                  THRESHOLD(ZERO_COPY_BYTES))

STREAMS(NEIGHBOR_ALLGATHER);
STREAMS(NEIGHBOR_ALLGATHERV);
STREAMS(NEIGHBOR_ALLTOALL);
STREAMS(NEIGHBOR_ALLTOALLV);
STREAMS(NEIGHBOR_ALLTOALLW);
