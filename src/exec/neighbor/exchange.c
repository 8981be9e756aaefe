/* The messages from one rank to another come in this order: its own envelope, and then
 * the sections that it passes on. Each is followed by the blocks that it announces, but those of an
 * all-to-all come straight from their sender. */
#include "exec/neighbor/exchange.h"

#include "base/array.h"
#include "exec/neighbor/envelope.h"

/* Far more than pays, and little enough that a section's length has 32 bits. */
#define LARGEST_CAPACITY MiB

/* How far the blocks that a section announces have been sent. */
typedef struct {
    const partner *to;
    const section *section;
    uint32_t label;
    const char *block; /* of that label, packed */
    size_t sent;
} outflow;

/* What is left to do when a message has ended. */
typedef struct flight {
    enum { NOTHING, DELIVER, OPEN, SEND_MORE } duty;
    const partner *source;
    char *data;
    size_t room;
    edge_run edges;    /* that a block fills */
    bool is_in_place;  /* it arrives in the first of them */
    int envelopes;     /* that follow from this source */
    const section *on; /* or NULL: an allgather's envelope, whose block is to be passed on */
    const section *end;
    size_t *segments; /* or NULL: those of its block that have yet to arrive */
    outflow rest;
} flight;

/* Memory that messages may read until the call ends. */
typedef struct borrowed {
    struct borrowed *next;
    size_t bytes;
    _Alignas(CACHE_LINE) char data[];
} borrowed;

static const problem *problem_of(const exchange *e)
{
    return &e->terms.call->problem;
}

static bool is_personal(const exchange *e)
{
    return traits_of(problem_of(e)->collective)->personal;
}

static size_t capacity(const exchange *e)
{
    return smaller(e->terms.method->value[PARAMETER_FRAGMENT], LARGEST_CAPACITY);
}

static int relay_of(const exchange *e, const partner *p)
{
    return e->terms.method->algorithm->by_node ? p->relay : NOBODY;
}

static bool shares_node(const exchange *e, int rank)
{
    const problem *const x = problem_of(e);
    return !x->placement || x->placement->node_of[rank] == x->placement->node_of[x->rank];
}

/* Whether the pair's blocks go in messages between these two. */
static bool is_direct(const exchange *e, const partner *p, int receiver)
{
    if (e->terms.leaves_node && shares_node(e, p->rank))
        return false;
    return relay_of(e, p) == NOBODY || p->relay == receiver;
}

static void fail(exchange *e, status why)
{
    if (e->failure == STATUS_DONE)
        e->failure = why;
}

static char *borrow(exchange *e, size_t bytes)
{
    borrowed *const b = (borrowed *)scratch_pool_borrow(&e->scratch_pool, sizeof *b + bytes);
    if (!b) {
        fail(e, STATUS_NO_MEMORY);
        return NULL;
    }
    b->next = e->borrowed;
    b->bytes = sizeof *b + bytes;
    return (e->borrowed = b)->data;
}

/* ---- Messages ---- */

/* NULL if nothing may be posted any more. */
static transport_request *next_request(exchange *e, flight f)
{
    if (!RESERVE(e->flights, e->flight_room, e->count + 1) ||
        !RESERVE(e->requests, e->request_room, e->count + 1) ||
        !RESERVE(e->unused, e->unused_room, e->count + 1))
        fail(e, STATUS_NO_MEMORY);
    if (e->failure != STATUS_DONE)
        return NULL;
    e->flights[e->count] = f;
    e->requests[e->count] = 0;
    e->unused[e->count] = 0;
    return &e->requests[e->count++];
}

static void post_send(exchange *e, int rank, const void *from, size_t bytes, send_mode mode,
                      flight f)
{
    transport_request *const request = next_request(e, f);
    if (request)
        fail(e, e->transport->send(e->transport, rank, from, bytes, mode, request));
}

static void send_bytes(exchange *e, int rank, const void *from, size_t bytes)
{
    post_send(e, rank, from, bytes, e->terms.confirms ? SEND_CONFIRMING : SEND_PLAIN,
              (flight){NOTHING});
}

static void receive_bytes(exchange *e, int rank, flight f, size_t offset, size_t bytes)
{
    transport_request *const request = next_request(e, f);
    if (request)
        fail(e, e->transport->receive(e->transport, rank, f.data + offset, bytes, request));
}

/* For a block that is not enclosed. */
static size_t segment_bytes(const exchange *e, int rank, size_t bytes)
{
    const size_t wanted = e->terms.method->value[PARAMETER_SEGMENT];
    return block_is_cut(problem_of(e), bytes, wanted) && !shares_node(e, rank)
               ? divide_up(bytes, divide_up(bytes, wanted))
               : bytes;
}

/* ---- Sending ---- */

/* An allgather's is packed once for all destinations. NULL without memory. */
static const char *packed_block(exchange *e, const partner *to, size_t i)
{
    const edge_block block = block_to_send(problem_of(e), to->edges[i]);
    if ((is_personal(e) || !e->block) &&
        !(e->block = buffer_address(&e->terms.call->in, block.at, block.bytes))) {
        char *const copy = borrow(e, block.bytes);
        if (copy)
            buffer_read(&e->terms.call->in, block.at, block.bytes, copy);
        e->block = copy;
    }
    return e->block;
}

static void send_blocks(exchange *e, outflow o)
{
    for (; o.label < o.section->count; o.label++, o.sent = 0) {
        const block_label label = o.section->labels[o.label];
        if (label.is_enclosed || (!o.sent && !(o.block = packed_block(e, o.to, o.label))))
            continue;
        const size_t each = segment_bytes(e, o.to->rank, label.bytes);
        while (o.sent < label.bytes) {
            const char *const from = o.block + o.sent;
            const size_t bytes = smaller(each, label.bytes - o.sent);
            if ((o.sent += bytes) < label.bytes && block_is_paced(problem_of(e), label.bytes)) {
                post_send(e, o.to->rank, from, bytes, SEND_SYNCHRONOUS,
                          (flight){SEND_MORE, .rest = o});
                return;
            }
            send_bytes(e, o.to->rank, from, bytes);
        }
    }
}

/* `common` is an allgather's envelope for those that are no relays, or NULL until it is written. */
static void send_envelope(exchange *e, const partner *to, const char **common)
{
    const edge_list *const destinations = &problem_of(e)->neighborhood->destinations;
    const bool relays = relay_of(e, to) != NOBODY, is_common = !relays && !is_personal(e);
    const size_t bytes = envelope_write(NULL, e->terms.call, to, relays, capacity(e));
    const char *envelope = is_common ? *common : NULL;
    if (!envelope) {
        char *const room = borrow(e, bytes);
        if (!(envelope = room))
            return;
        envelope_write(room, e->terms.call, to, relays, capacity(e));
    }
    *common = is_common ? envelope : *common;
    send_bytes(e, to->rank, envelope, bytes);
    for (const section *s = (const section *)envelope; (const char *)s < envelope + bytes;
         s = section_after(s))
        send_blocks(e,
                    (outflow){relays ? find_partner(destinations, s->receiver) : to, .section = s});
}

/* ---- Receiving ---- */

/* The block goes straight to its first place, if that will do. One that is too long is received
 * whole, since Open MPI writes past the end of a receive that it truncates. */
static void expect_block(exchange *e, int rank, flight f)
{
    const problem *const x = problem_of(e);
    f.duty = DELIVER;
    if (fits_places(x, f.edges, f.room))
        f.data = buffer_address(&e->terms.call->out, place_to_fill(x, *f.edges.first).at, f.room);
    if (!(f.is_in_place = f.data))
        f.data = borrow(e, f.room);
    const size_t each = segment_bytes(e, rank, f.room);
    if (each < f.room && (f.segments = (size_t *)borrow(e, sizeof *f.segments)))
        *f.segments = divide_up(f.room, each);
    for (size_t at = 0; at < f.room; at += each)
        receive_bytes(e, rank, f, at, smaller(each, f.room - at));
}

/* The next of so many. `spare` is the room of the last, unless that is still being read. */
static void expect_envelope(exchange *e, const partner *source, int envelopes, char *spare)
{
    const size_t own = header_bytes(problem_of(e)->neighborhood->sources.degree);
    const size_t room = larger(own, source->header_bytes) + capacity(e);
    if (envelopes)
        receive_bytes(e, source->rank,
                      (flight){OPEN, source, spare ? spare : borrow(e, room), room,
                               .envelopes = envelopes - 1},
                      0, room);
}

static void deliver(exchange *e, edge_run edges, const char *data, size_t bytes, bool is_in_place)
{
    if (!fits_places(problem_of(e), edges, bytes)) {
        e->outcome = STATUS_TRUNCATED;
        return;
    }
    for (const int *edge = edges.first + is_in_place; edge < edges.end; edge++)
        buffer_write(&e->terms.call->out, place_to_fill(problem_of(e), *edge).at, bytes, data);
}

/* `block` is an allgather's, unless the first section encloses it. */
static void pass_on(exchange *e, const section *first, const section *end, const char *block)
{
    for (const section *s = section_after(first); s < end; s = section_after(s)) {
        const section *const sent = is_personal(e) ? s : first;
        send_bytes(e, s->receiver, sent, sent->bytes);
        if (block)
            send_bytes(e, s->receiver, block, first->labels[0].bytes);
    }
}

static void open_envelope(exchange *e, const flight *f, size_t bytes)
{
    const problem *const x = problem_of(e);
    const section *const first = (const section *)f->data;
    const section *const end = (const section *)(f->data + bytes);
    const partner *const sender = bytes >= sizeof *first && first->bytes <= bytes
                                      ? find_partner(&x->neighborhood->sources, first->sender)
                                      : NULL;
    if (!sender || header_bytes(0) + first->count * sizeof(block_label) > first->bytes) {
        fail(e, STATUS_MISMATCH);
        return;
    }
    const bool relays = section_after(first) < end;
    const bool awaits_block = !is_personal(e) && !first->labels[0].is_enclosed;
    if (!awaits_block)
        pass_on(e, first, end, NULL);
    const char *data = section_data(first);
    for (uint32_t i = 0; i < first->count; i++) {
        const block_label label = first->labels[i];
        const edge_run edges = edges_filled(x, sender, i);
        if (label.is_enclosed) {
            deliver(e, edges, data, label.bytes, false);
            data += enclosed_bytes(label.bytes);
        } else {
            expect_block(e, is_personal(e) ? sender->rank : f->source->rank,
                         (flight){.room = label.bytes,
                                  .edges = edges,
                                  .on = relays && awaits_block ? first : NULL,
                                  .end = end});
        }
    }
    expect_envelope(e, f->source, f->envelopes, relays ? NULL : f->data);
}

static void land(exchange *e, flight f, size_t unused)
{
    if (f.segments && --*f.segments)
        return;
    if (f.duty == OPEN)
        open_envelope(e, &f, f.room - unused);
    if (f.duty == SEND_MORE)
        send_blocks(e, f.rest);
    if (f.on)
        pass_on(e, f.on, f.end, f.data);
    if (f.duty == DELIVER)
        deliver(e, f.edges, f.data, f.room - unused, f.is_in_place);
}

/* ---- The whole ---- */

static void copy_loops(exchange *e)
{
    const problem *const x = problem_of(e);
    const neighborhood *const n = x->neighborhood;
    for (int i = 0; i < loop_blocks(x); i++) {
        const edge_block from = block_to_send(x, n->destinations.self.edges[i]);
        const edge_run edges = edges_filled(x, &n->sources.self, (size_t)i);
        const bool fits = fits_places(x, edges, from.bytes);
        for (const int *edge = edges.first; fits && edge < edges.end; edge++)
            buffer_copy(&e->terms.call->out, place_to_fill(x, *edge).at, &e->terms.call->in,
                        from.at, from.bytes);
        if (!fits)
            e->outcome = STATUS_TRUNCATED;
    }
}

/* Does the duties of the messages that have ended, which may post more. */
static void land_all(exchange *e)
{
    for (size_t i = 0; i < e->count;) {
        if (e->requests[i]) {
            i++;
            continue;
        }
        const flight f = e->flights[i];
        const size_t unused = e->unused[i], last = --e->count;
        e->flights[i] = e->flights[last];
        e->requests[i] = e->requests[last];
        e->unused[i] = e->unused[last];
        if (e->failure == STATUS_DONE)
            land(e, f, unused);
    }
}

void exchange_cancel(exchange *e)
{
    for (; e->count; e->count--)
        e->transport->abandon(e->transport, e->requests[e->count - 1]);
    for (borrowed *b; (b = e->borrowed); scratch_pool_return(&e->scratch_pool, (char *)b, b->bytes))
        e->borrowed = b->next;
}

static status conclude(exchange *e)
{
    if (e->count && e->failure == STATUS_DONE)
        return STATUS_PENDING;
    if (e->count) /* abandoned messages may still reach it */
        e->borrowed = NULL;
    exchange_cancel(e);
    return e->failure != STATUS_DONE ? e->failure : e->outcome;
}

status exchange_start(exchange *e, transport *t, const exchange_terms *terms)
{
    e->transport = t;
    e->terms = *terms;
    const problem *const x = problem_of(e);
    const edge_list *const sources = &x->neighborhood->sources;
    const edge_list *const destinations = &x->neighborhood->destinations;
    const char *common = e->block = NULL;
    e->outcome = STATUS_DONE;
    for (const partner *p = sources->partners + sources->partner_count; p-- > sources->partners;)
        expect_envelope(
            e, p, is_direct(e, p, x->rank) + (e->terms.method->algorithm->by_node ? p->relayed : 0),
            NULL);
    for (int i = 0; i < destinations->partner_count; i++)
        if (is_direct(e, &destinations->partners[i], destinations->partners[i].rank))
            send_envelope(e, &destinations->partners[i], &common);
    if (!e->terms.leaves_node)
        copy_loops(e);
    land_all(e);
    return conclude(e);
}

status exchange_advance(exchange *e)
{
    const status tested =
        e->count ? e->transport->test(e->transport, e->requests, e->unused, e->count) : STATUS_DONE;
    fail(e, tested);
    land_all(e);
    return conclude(e);
}

void exchange_free(exchange *e)
{
    scratch_pool_free(&e->scratch_pool);
    free(e->flights);
    free(e->requests);
    free(e->unused);
}
