/* Every receiver reads its part straight from every sender: two copies, which overlap. The sender
 * alone decides how a block travels, and the receiver follows, so it may have room to spare. */
#include "algorithms/shm/stream.h"

#include "algorithms/shm/shm.h"

/* What arrives in a round overwrites what has left in it. */
static bool must_cut_alike(const flow *f)
{
    return f->personal && f->in_place && f->mutual;
}

/* ---- Sending ---- */

/* Where a block lies, if it is worth an offer. */
static const char *lent_address(const transfer *x, range block)
{
    const flow *const f = &x->flow;
    if (!x->steps->lends || block.bytes < smaller(x->threshold, ZERO_COPY_BYTES) || !block.bytes ||
        must_cut_alike(f))
        return NULL;
    const char *const address = buffer_address(f->in.data, block.at, block.bytes);
    const bool gains = address && ((block.bytes >= x->threshold && f->team->node->single_copy) ||
                                   locate(f->team, address).in_heap);
    return gains ? address : NULL;
}

static int first_other(rank_span ranks, int me)
{
    return ranks.first + (ranks.first == me);
}

static size_t others_in(rank_span ranks, int me)
{
    return (size_t)(ranks.end - ranks.first - (ranks.first <= me && me < ranks.end));
}

static offer *offer_among_equals(const flow *f, char *message, int sender, int receiver)
{
    const bool is_alone = direction_of(f) == ALL_TO_ROOT;
    return (offer *)(message + (is_alone ? 0 : among_others(receiver, sender) * CACHE_LINE));
}

static char *claim(transfer *x, size_t bytes, bool has_offers)
{
    audience readers = team_ranks(x->flow.team, x->flow.receivers.first, x->flow.receivers.end);
    readers.includes_sender = has_offers;
    return transfer_claim(x, x->sent, bytes, readers);
}

static progress offer_equals(transfer *x, size_t bytes)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank;
    char *const message =
        claim(x, (others_in(f->receivers, me) - 1) * CACHE_LINE + sizeof(offer), true);
    if (!message)
        return STALLED;
    for (int rank = f->receivers.first; rank < f->receivers.end; rank++) {
        const range block = block_of(&f->in, rank);
        if (rank != me)
            offer_make(offer_among_equals(f, message, me, rank), f,
                       buffer_address(f->in.data, block.at, block.bytes), bytes);
    }
    x->offers = channel_claim_is_shared(x->call.channel) ? message : NULL;
    x->resends = !x->offers;
    channel_publish(&x->call, bytes, true);
    x->sent++;
    return MOVED;
}

static progress send_equals(transfer *x)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank;
    const range first = block_of(&f->in, first_other(f->receivers, me));
    if (x->sent == 0 && lent_address(x, first))
        return offer_equals(x, first.bytes);
    if (x->sent > 0 && !x->resends && lent_address(x, first))
        return ENDED;
    const bool tells_fragment = first.bytes > EAGER_BYTES;
    const size_t fragment =
        (tells_fragment && !must_cut_alike(f) ? own_fragment_bytes : fragment_bytes)(x, first.bytes,
                                                                                     f->personal);
    const size_t i = x->sent - x->resends, each = fragment_of(first, fragment, i).bytes;
    const size_t bytes = f->personal ? each * ((size_t)f->team->ranks - 1) : each;
    char *const message = claim(x, tells_fragment ? larger(bytes, SLOT_BYTES + 1) : bytes, false);
    if (!message)
        return STALLED;
    if (tells_fragment)
        channel_write_note(x->call.channel, fragment);
    for (int rank = 0; rank < (f->personal ? f->team->ranks : 1); rank++)
        if (rank != me || !f->personal)
            flow_fill(f, x->call.channel, fragment_of(block_of(&f->in, rank), fragment, i),
                      message + among_others(rank, me) * each);
    channel_publish(&x->call, first.bytes, x->resends);
    x->sent++;
    return (i + 1) * fragment < first.bytes ? MOVED : ENDED;
}

/* Empty blocks leave more room to the others. */
static size_t fragment_for_table(const transfer *x)
{
    const flow *const f = &x->flow;
    const size_t others = (size_t)f->team->ranks - 1;
    const bool is_agreed = must_cut_alike(f);
    size_t filled = is_agreed ? others : 0;
    for (int rank = 0; !is_agreed && rank < f->team->ranks; rank++)
        filled += rank != f->team->rank && block_of(&f->in, rank).bytes;
    const size_t room = (LARGEST_MESSAGE - others * sizeof(table_entry)) / larger(filled, 1);
    _Static_assert(LARGEST_MESSAGE / LARGEST_TEAM - sizeof(table_entry) >=
                       CACHE_LINE + sizeof(offer),
                   "an offer must fit");
    return smaller(room - CACHE_LINE, is_agreed ? fragment_bytes(x, MiB, false)
                                                : own_fragment_bytes(x, f->longest, false));
}

typedef struct {
    size_t bytes;
    bool has_offers, has_more;
} table_layout;

/* With `message` NULL it only measures. */
ALWAYS_INLINE table_layout lay_out(transfer *x, size_t fragment, char *message)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank;
    table_layout all = {.bytes = ((size_t)f->team->ranks - 1) * sizeof(table_entry)};
    for (int rank = 0; rank < f->team->ranks; rank++) {
        if (rank == me)
            continue;
        const range block = block_of(&f->in, rank);
        const char *const lent = lent_address(x, block);
        const bool is_offer = lent && x->sent == 0, is_sent = !lent || x->resends;
        const size_t i = x->sent - (lent != NULL);
        const range part = is_sent ? fragment_of(block, fragment, i) : (range){0};
        const size_t at = place_in_message(all.bytes, part.bytes, is_offer);
        all.bytes = at + (is_offer ? sizeof(offer) : part.bytes);
        all.has_offers |= is_offer;
        all.has_more |= is_sent && (i + 1) * fragment < block.bytes;
        if (!message)
            continue;
        ((table_entry *)message)[among_others(rank, me)] =
            (table_entry){block.bytes, (uint32_t)at, fragment & INT32_MAX, lent != NULL};
        if (is_offer)
            offer_make((offer *)(message + at), f, lent, block.bytes);
        else
            flow_fill(f, x->call.channel, part, message + at);
    }
    return all;
}

static progress send_table(transfer *x)
{
    const size_t fragment = fragment_for_table(x);
    const table_layout all = lay_out(x, fragment, NULL);
    if (x->sent > 0 && all.bytes == ((size_t)x->flow.team->ranks - 1) * sizeof(table_entry))
        return ENDED;
    char *const message = claim(x, all.bytes, all.has_offers);
    if (!message)
        return STALLED;
    lay_out(x, fragment, message);
    if (all.has_offers) {
        x->offers = channel_claim_is_shared(x->call.channel) ? message : NULL;
        x->resends = !x->offers;
    }
    channel_publish(&x->call, 0, false);
    x->sent++;
    return all.has_offers || all.has_more ? MOVED : ENDED;
}

static offer *offer_for(const flow *f, char *message, int sender, int receiver)
{
    if (!has_table(f))
        return offer_among_equals(f, message, sender, receiver);
    const table_entry *const entry = (table_entry *)message + among_others(receiver, sender);
    return entry->is_lent ? (offer *)(message + entry->at) : NULL;
}

/* Ranks begin with different receivers, so that no buffer is written by all at once. */
static bool serve_offers(transfer *x)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank, count = f->receivers.end - f->receivers.first;
    bool is_open = false, has_failed = false;
    for (int i = 0; i < count; i++) {
        const int rank = f->receivers.first + (me + i) % count;
        offer *const o = rank == me ? NULL : offer_for(f, x->offers, me, rank);
        if (o && x->withdraws)
            offer_withdraw(o);
        const offer_outcome outcome = o ? offer_serve(o, f, &x->call, rank) : OFFER_DONE;
        is_open |= outcome == OFFER_OPEN;
        has_failed |= outcome == OFFER_FAILED;
    }
    if (!is_open) {
        x->offers = NULL;
        x->resends = has_failed;
    }
    return !is_open;
}

static progress send(transfer *x)
{
    if (!has_others(x->flow.receivers, x->flow.team->rank))
        return ENDED;
    if (x->offers && !serve_offers(x))
        return STALLED;
    return has_table(&x->flow) ? send_table(x) : send_equals(x);
}

/* ---- Receiving ---- */

/* A refusal would need the sender again. */
void answer_offer(transfer *x, offer *o, int sender, range place)
{
    const flow *const f = &x->flow;
    char *const to = buffer_address(f->out.data, place.at, place.bytes);
    if (!transfer_may_await_others(x) && !offer_suits(o, f, to) && transfer_get_scratch(x))
        offer_fetch_through(o, f, sender, place, x->scratch);
    else
        offer_accept(o, f, to);
}

/* This rank's part of a message. */
typedef struct {
    size_t block_bytes;
    range part; /* of the block */
    char *data;
    bool is_offer;
} delivery;

ALWAYS_INLINE delivery open_message(const transfer *x, int sender, message m)
{
    const flow *const f = &x->flow;
    const size_t mine = among_others(f->team->rank, sender);
    table_entry entry = {message_block_bytes(m), .is_lent = message_is_marked(m)};
    if (has_table(f))
        entry = ((const table_entry *)m.data)[mine];
    if (entry.is_lent && x->received == 0)
        return (delivery){
            entry.block_bytes, {0}, (char *)offer_for(f, m.data, sender, f->team->rank), true};
    const size_t fragment = has_table(f) ? entry.fragment_bytes
                            : entry.block_bytes > EAGER_BYTES
                                ? channel_read_note(&x->call, sender, x->received)
                                : fragment_bytes(x, entry.block_bytes, f->personal);
    const range part =
        fragment_of((range){0, entry.block_bytes}, fragment, x->received - entry.is_lent);
    return (delivery){entry.block_bytes, part,
                      m.data + (has_table(f)  ? entry.at
                                : f->personal ? mine * part.bytes
                                              : 0),
                      false};
}

static bool has_more(const transfer *x, int sender)
{
    return x->has_more[sender / 64] >> sender % 64 & 1;
}

static void note_more(transfer *x, int sender, bool more)
{
    uint64_t *const word = &x->has_more[sender / 64];
    *word = (*word & ~((uint64_t)1 << sender % 64)) | (uint64_t)more << sender % 64;
}

/* Only if the sender is not in place as well. */
static bool overwrites_unsent(const transfer *x, range part, range place)
{
    const flow *const f = &x->flow;
    return must_cut_alike(f) && x->is_sending &&
           part.at + part.bytes > x->sent * (has_table(f) ? fragment_for_table(x)
                                                          : fragment_bytes(x, place.bytes, true));
}

/* Returns whether more is to come. */
static bool take_delivery(transfer *x, int sender, message m, range place)
{
    const flow *const f = &x->flow;
    const delivery p = open_message(x, sender, m);
    const bool can_answer = p.is_offer && message_is_shared(m);
    if (p.block_bytes > place.bytes || (x->whole->outer && p.block_bytes < place.bytes)) {
        x->outcome = STATUS_TRUNCATED;
        if (can_answer)
            offer_decline((offer *)p.data);
        return false;
    }
    if (can_answer) {
        if (must_cut_alike(f))
            offer_accept((offer *)p.data, f, NULL);
        else
            answer_offer(x, (offer *)p.data, sender, (range){place.at, p.block_bytes});
        x->offered++;
    } else if (!p.is_offer && overwrites_unsent(x, p.part, place)) {
        x->outcome = STATUS_MISMATCH;
    } else if (!p.is_offer) {
        flow_deliver(f, part_of(place, p.part), p.data);
    }
    return p.part.at + p.part.bytes < p.block_bytes;
}

/* Ranks begin with different senders, so that no outbox is read by all at once. */
static int sender_at(const flow *f, int turn)
{
    const int count = f->senders.end - f->senders.first, rank = f->team->rank + turn;
    return count == 1 ? f->senders.first : rank < count ? rank : rank - count;
}

/* Nobody waits for a sender that has no place in the output. */
static bool read_messages(transfer *x)
{
    const flow *const f = &x->flow;
    const int count = f->senders.end - f->senders.first;
    for (int rank = 0; !x->cursor && count > 2 && rank < count; rank++)
        channel_expect(&x->call, rank, x->received);
    for (; x->cursor < count; x->cursor++) {
        const int sender = sender_at(f, x->cursor);
        const range place = block_of(&f->out, sender);
        if (x->received == 0 ? sender == f->team->rank || !place.bytes : !has_more(x, sender)) {
            note_more(x, sender, false);
            continue;
        }
        const message m = channel_read(&x->call, sender, x->received);
        if (!m.data)
            return false;
        const bool more = take_delivery(x, sender, m, place);
        note_more(x, sender, more);
        x->unfinished += more;
    }
    x->cursor = 0;
    return true;
}

/* The offer that this rank has answered, if the sender has made one. */
static offer *offer_from(transfer *x, int sender, size_t *bytes)
{
    const message m = has_more(x, sender) ? channel_read(&x->call, sender, 0) : (message){0};
    const delivery p = m.data && message_is_shared(m) ? open_message(x, sender, m) : (delivery){0};
    *bytes = p.block_bytes;
    return p.is_offer ? (offer *)p.data : NULL;
}

static void fetch_offered(transfer *x, int senders)
{
    for (int turn = 0; turn < senders; turn++) {
        const int sender = sender_at(&x->flow, turn);
        size_t bytes;
        offer *const o = offer_from(x, sender, &bytes);
        if (o)
            offer_fetch(o, &x->flow, sender, bytes);
    }
}

static bool await_offered(transfer *x)
{
    for (; x->cursor < x->flow.senders.end - x->flow.senders.first; x->cursor++) {
        const int sender = sender_at(&x->flow, x->cursor);
        size_t bytes;
        offer *const o = offer_from(x, sender, &bytes);
        const offer_outcome outcome =
            o ? offer_await(o, &x->flow, sender, x->is_nonblocking) : OFFER_FAILED;
        if (outcome == OFFER_OPEN)
            return false;
        if (outcome == OFFER_DONE) {
            note_more(x, sender, false);
            x->unfinished--;
        }
    }
    x->cursor = x->offered = 0;
    return true;
}

/* Copies this rank's block for itself, up to that offset. Returns whether any of it is left. */
static bool copy_own(transfer *x, size_t end)
{
    const flow *const f = &x->flow;
    if (!f->own_copy)
        return false;
    const size_t bytes = block_of(&f->in, f->team->rank).bytes;
    const size_t room = block_of(&f->out, f->team->rank).bytes;
    if (room && bytes > room)
        x->outcome = STATUS_TRUNCATED;
    end = smaller(end, smaller(bytes, room));
    if (end > x->own_copied)
        flow_copy_own(f, (range){x->own_copied, end - x->own_copied});
    x->own_copied = larger(x->own_copied, end);
    return x->own_copied < smaller(bytes, room);
}

enum { READING, FETCHING, AWAITING };

/* The rank's own block is copied in step with the others, while its source is in the cache. Offers
 * are answered first, though, since their senders wait for that. */
static progress receive(transfer *x)
{
    const flow *const f = &x->flow;
    if (x->stage == READING) {
        if (must_cut_alike(f) && x->is_sending && x->sent <= x->received)
            return STALLED; /* it would overwrite what has yet to be sent */
        const bool expects_offers =
            x->received == 0 && x->steps->lends && f->longest >= ZERO_COPY_BYTES;
        if (f->own_copy && !expects_offers)
            copy_own(x, (x->received + 1) * own_fragment_bytes(x, f->longest, f->personal));
        else if (f->way.pulls && f->mutual) /* its senders have no part to do */
            copy_own(x, SIZE_MAX);
        if (!read_messages(x)) {
            if (x->offered && x->is_nonblocking) /* their later calls wait for that */
                fetch_offered(x, x->cursor);
            return STALLED;
        }
        x->stage = x->offered || x->offers ? FETCHING : AWAITING;
        if (x->stage == FETCHING)
            return MOVED; /* this rank's own offers come first */
    }
    if (x->stage == FETCHING) {
        fetch_offered(x, f->senders.end - f->senders.first);
        copy_own(x, SIZE_MAX);
        x->stage = AWAITING;
    }
    /* This rank's own offers last only until it finishes the round. */
    if ((x->offered && !await_offered(x)) || x->offers || (x->is_sending && x->sent == 0))
        return STALLED;
    return transfer_end_round(x, x->received,
                              !x->unfinished && !copy_own(x, x->is_sending ? 0 : SIZE_MAX));
}

/* The busiest sender fills its message, and the busiest receiver reads all of its own. */
static estimate cost_of(const setting *s, bool lends)
{
    const coll_traits *const t = traits_of(s->collective);
    const distance far = widest_distance(s);
    const size_t others = s->ranks - 1,
                 sharers =
                     t->personal || t->direction == ALL_TO_ROOT || lends ? 1 : cache_sharers(s);
    const size_t sent = t->personal ? others : 1, read = t->collects ? others : 1;
    const size_t readers = t->direction == ALL_TO_ROOT ? 1 : others;
    const size_t each = smaller(s->bytes, LARGEST_MESSAGE / sent);
    const uint64_t filling = sent * s->bytes * byte_time(IN_CACHE);
    const uint64_t reading =
        read * piece_count(s->bytes, each) * read_time(far, share_of(each, sent), sharers);
    const uint64_t kernel = KERNEL_TIME + s->bytes * (KERNEL_BYTE_TIME + byte_time(far));
    const uint64_t calls = t->direction == ALL_TO_ALL ? others * kernel
                           : s->collective == BCAST   ? kernel + others * KERNEL_TIME
                                                      : kernel;
    const uint64_t moving = lends ? calls : filling + reading;
    return taking((lends ? 3 : 1) * flag_time(far, readers) +
                  (lends ? larger(read, sent) * line_time(far) : 0) +
                  larger(moving, fabric_time(s, read * readers * s->bytes / sharers *
                                                    (readers == 1 ? 2 : 1))));
}

const shm_steps stream_steps = {send, receive, .lends = false, .twin = &lending_steps};
const shm_steps lending_steps = {send, receive, .lends = true, .twin = &stream_steps};

static estimate stream_cost(const setting *s)
{
    return cost_of(s, false);
}

static estimate lending_cost(const setting *s)
{
    return cost_of(s, s->bytes >= s->threshold);
}

#define STREAMS(which)                                                                   \
    SHM_ALGORITHM(which, stream, stream_steps, stream_cost, on_node, FRAGMENT(0));       \
    SHM_ALGORITHM(which, single_copy, lending_steps, lending_cost, on_node, FRAGMENT(0), \
                  THRESHOLD(ZERO_COPY_BYTES))

STREAMS(BCAST);
STREAMS(GATHER);
STREAMS(GATHERV);
STREAMS(SCATTER);
STREAMS(SCATTERV);
STREAMS(ALLGATHER);
STREAMS(ALLGATHERV);
STREAMS(ALLTOALL);
STREAMS(ALLTOALLV);
STREAMS(ALLTOALLW);
