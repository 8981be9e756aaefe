#include "exec/p2p/steps.h"

/* Operands that are not packed are combined in pieces that stay in the cache. */
enum { PIECE = 32 << 10 };

/* What is received there is dropped. */
#define NOWHERE AREAS

static char *address_of(const workspace *w, span s)
{
    const buffer *const b = w->areas[s.area];
    return buffer_is_packed(b) ? b->base + s.offset : buffer_address(b, s.offset, s.bytes);
}

/* Hosts let a block pass whose receiver expects none. */
step step_by_label(workspace *w, const step *s)
{
    const size_t bytes = label_length(address_of(w, s->with));
    const bool overflows = bytes > s->to.bytes;
    step plain = *s;
    w->has_overflowed |= overflows && s->to.bytes;
    plain.kind = fits_cell(bytes, s->with) ? STEP_COPY : STEP_RECV;
    plain.peer = plain.kind == STEP_COPY ? NOBODY : s->root;
    plain.to = overflows ? (span){NOWHERE, 0, bytes} : subspan(s->to, 0, bytes);
    plain.from = subspan(s->with, LABEL_BYTES, plain.kind == STEP_COPY ? bytes : 0);
    return plain;
}

status step_send(workspace *w, const step *s, bool is_paced, char **temporary,
                 transport_request *request)
{
    const size_t bytes = s->from.bytes;
    const char *from = bytes ? address_of(w, s->from) : NULL;
    if (bytes && !from) {
        if (!(from = *temporary = scratch_pool_borrow(&w->scratch_pool, bytes)))
            return STATUS_NO_MEMORY;
        buffer_read(w->areas[s->from.area], s->from.offset, bytes, *temporary);
    }
    return w->transport->send(w->transport, s->peer, from, bytes,
                              is_paced ? SEND_SYNCHRONOUS : next_send_mode(w, s->peer), request);
}

status step_receive(workspace *w, const step *s, bool early, char **temporary,
                    transport_request *request)
{
    const size_t bytes = s->to.bytes;
    const bool to_is_free = s->kind != STEP_COMBINE || (!early && !spans_equal(s->to, s->from));
    char *to = bytes && to_is_free && s->to.area != NOWHERE ? address_of(w, s->to) : NULL;
    if (bytes && !to && !(to = *temporary = scratch_pool_borrow(&w->scratch_pool, bytes)))
        return STATUS_NO_MEMORY;
    return w->transport->receive(w->transport, s->peer, to, bytes, request);
}

typedef struct {
    char *address; /* NULL: the span is not packed */
    span span;
} operand;

static operand operand_at(const workspace *w, span s)
{
    return (operand){address_of(w, s), s};
}

static const char *packed_piece(const workspace *w, operand o, size_t offset, size_t bytes,
                                char *room)
{
    if (o.address)
        return o.address + offset;
    buffer_read(w->areas[o.span.area], o.span.offset + offset, bytes, room);
    return room;
}

static status reduce(workspace *w, operand to, operand left, operand right)
{
    if (to.address && left.address && right.address) {
        combine(w->reducer, to.address, left.address, right.address, to.span.bytes);
        return STATUS_DONE;
    }
    const size_t piece =
        w->reducer->wants_whole ? to.span.bytes : round_up(PIECE, w->reducer->unit);
    const size_t apart = round_up(piece, CACHE_LINE);
    char *const room = scratch_pool_borrow(&w->scratch_pool, 2 * apart);
    if (!room)
        return STATUS_NO_MEMORY;
    for (size_t done = 0; done < to.span.bytes; done += piece) {
        const size_t bytes = smaller(piece, to.span.bytes - done);
        const char *const a = packed_piece(w, left, done, bytes, room);
        const char *const b = packed_piece(w, right, done, bytes, room + apart);
        combine(w->reducer, to.address ? to.address + done : room + apart, a, b, bytes);
        if (!to.address)
            buffer_write(w->areas[to.span.area], to.span.offset + done, bytes, room + apart);
    }
    scratch_pool_return(&w->scratch_pool, room, 2 * apart);
    return STATUS_DONE;
}

static status combine_incoming(workspace *w, const step *s, char *temporary)
{
    const operand to = operand_at(w, s->to), own = operand_at(w, s->from);
    const operand incoming = {.address = temporary ? temporary : to.address};
    return s->incoming_first ? reduce(w, to, incoming, own) : reduce(w, to, own, incoming);
}

static void enclose(const workspace *w, const step *s)
{
    char *const cell = address_of(w, s->to);
    label_cell(cell, s->to.bytes, w->heading, s->from.bytes);
    if (s->from.bytes && fits_cell(s->from.bytes, s->to))
        buffer_read(w->areas[s->from.area], s->from.offset, s->from.bytes, cell + LABEL_BYTES);
}

status step_finish(workspace *w, const step *s, size_t unused, char **temporary)
{
    status outcome = STATUS_DONE;
    const bool writes = s->to.bytes && s->to.area != NOWHERE;
    if (step_discloses(s))
        label_count(&w->seen, address_of(w, s->with));
    if (s->kind == STEP_COMBINE)
        outcome = combine_incoming(w, s, *temporary);
    else if (s->kind == STEP_ENCLOSE)
        enclose(w, s);
    else if (s->kind == STEP_RECV && *temporary && writes)
        buffer_write(w->areas[s->to.area], s->to.offset, s->to.bytes - unused, *temporary);
    else if (s->kind == STEP_COPY && writes)
        buffer_copy(w->areas[s->to.area], s->to.offset, w->areas[s->from.area], s->from.offset,
                    smaller(s->to.bytes, s->from.bytes));
    else if (s->kind == STEP_REDUCE)
        outcome = reduce(w, operand_at(w, s->to), operand_at(w, s->from), operand_at(w, s->with));
    if (*temporary)
        scratch_pool_return(&w->scratch_pool, *temporary, message_bytes(s));
    *temporary = NULL;
    return outcome;
}
