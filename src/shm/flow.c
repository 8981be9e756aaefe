#include "shm/flow.h"

#include "core/edge_blocks.h"
#include "core/kernels/copy.h"

/* Of a buffer that holds one block. */
static size_t single_block(const problem *x)
{
    if (x->collective == REDUCE_SCATTER)
        return x->in_starts[x->rank + 1] - x->in_starts[x->rank];
    return traits_of(x->collective)->uneven ? x->own_bytes : x->bytes;
}

/* Its steps find the blocks by edge. For the chooser, one that leaves stands for all. */
static void describe_edges(flow *f, team *t, const call *c)
{
    const problem *const x = &c->problem;
    const edge_list *const to = &x->neighborhood->destinations;
    const edge_block one =
        to->partner_count ? block_to_send(x, to->partners->edges[0]) : (edge_block){0};
    *f = (flow){.team = t,
                .collective = x->collective,
                .in = {&c->in, NULL, one.at, one.bytes, 0, SIZE_MAX},
                .out = {&c->out},
                .receivers = {0, t->ranks},
                .longest = problem_longest_block(x),
                .personal = traits_of(x->collective)->personal,
                .mutual = true};
    f->may_stream = f->longest * (size_t)x->neighborhood->sources.degree >= STREAMED_OUTPUT_BYTES;
}

void flow_describe(flow *f, team *t, const call *c)
{
    const problem *const x = &c->problem;
    if (is_neighborhood(x->collective)) {
        describe_edges(f, t, c);
        return;
    }
    const bool personal = traits_of(x->collective)->personal;
    const bool collects = traits_of(x->collective)->collects;
    const bool scatters = personal && collective_has_root(x->collective);
    const size_t bytes = single_block(x);
    f->team = t;
    f->collective = x->collective;
    f->in = (blocks){&c->in, x->in_starts, 0, bytes, personal ? bytes : 0, SIZE_MAX};
    f->out = (blocks){&c->out, x->out_starts, 0, bytes, 0, SIZE_MAX};
    if (personal) /* the input sets the size */
        f->out.bytes += (size_t)c->spare;
    else
        f->in.bytes -= (size_t)c->spare;
    f->out.stride = collects ? f->out.bytes : 0;
    f->senders = senders_to(x->collective, x->root, x->rank, x->ranks);
    f->receivers = receivers_from(x->collective, x->root, x->rank, x->ranks);
    f->reducer = c->reducer;
    f->longest = problem_longest_block(x);
    f->listed = personal && only_pairs_know_sizes(x->collective);
    f->personal = personal;
    f->mutual = direction_of(f) == ALL_TO_ALL;
    f->in_place = x->in_place || x->collective == BCAST;
    f->own_copy =
        !f->in_place && !c->reducer && f->senders.first <= x->rank && x->rank < f->senders.end;
    f->may_stream = f->longest * (collects ? (size_t)x->ranks : 1) >= STREAMED_OUTPUT_BYTES;
    f->way = (way){0};
    if (!f->in_place || scatters)
        return;
    f->in.data = &c->out;
    if (collects && personal) {
        f->in.starts = x->out_starts;
    } else if (collects) {
        const range own = block_of(&f->out, x->rank);
        f->in = (blocks){&c->out, NULL, own.at, own.bytes, 0, SIZE_MAX};
    }
}

/* A distant reader fetches from memory as fast as from this core, and the sender need not first win
 * back the buffer's lines. A ping-pong buffer's lines are here already. */
void flow_fill(const flow *f, const channel *c, range from, char *message)
{
    OBSERVE(SHM_COPY, f->in.data->base, from.bytes);
    const char *const source = from.bytes > EAGER_BYTES && c->whereabouts == IN_POOL
                                   ? buffer_address(f->in.data, from.at, from.bytes)
                                   : NULL;
    if (source)
        copy_or_stream(TO_MESSAGE, f->collective, f->longest, message, source, from.bytes);
    else if (from.bytes && from.bytes <= SLOT_BYTES && buffer_is_packed(f->in.data))
        copy_backwards(message, f->in.data->base + from.at, from.bytes);
    else
        buffer_read(f->in.data, from.at, from.bytes, message);
}

/* Longer copies would also make memcpy take a slower way. */
void flow_store(const flow *f, store_use use, char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LARGEST_MESSAGE) {
        const size_t part = smaller(LARGEST_MESSAGE, bytes - at);
        if (f->may_stream)
            copy_or_stream(use, f->collective, f->longest, to + at, from + at, part);
        else
            copy_shared(to + at, from + at, part);
    }
}

void flow_deliver(const flow *f, range to, const void *from)
{
    OBSERVE(SHM_COPY, from, to.bytes);
    char *const place = to.bytes && (buffer_is_packed(f->out.data) || to.bytes > EAGER_BYTES)
                            ? buffer_address(f->out.data, to.at, to.bytes)
                            : NULL;
    if (place)
        flow_store(f, FROM_MESSAGE, place, from, to.bytes);
    else
        buffer_write(f->out.data, to.at, to.bytes, from);
}

void flow_copy_own(const flow *f, range part)
{
    if (!f->own_copy)
        return;
    const range from = part_of(block_of(&f->in, f->team->rank), part);
    range to = part_of(block_of(&f->out, f->team->rank), part);
    to.bytes = smaller(to.bytes, from.bytes);
    if (!to.bytes)
        return;
    OBSERVE(SHM_COPY, f->in.data->base, to.bytes);
    const char *const source = f->may_stream ? buffer_address(f->in.data, from.at, to.bytes) : NULL;
    char *const place = source ? buffer_address(f->out.data, to.at, to.bytes) : NULL;
    if (place)
        flow_store(f, FROM_OWN_BLOCK, place, source, to.bytes);
    else if (buffer_is_packed(f->in.data))
        buffer_write(f->out.data, to.at, to.bytes, f->in.data->base + from.at);
    else
        buffer_copy(f->out.data, to.at, f->in.data, from.at, to.bytes);
}
