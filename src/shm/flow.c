#include "shm/flow.h"

#include "core/kernels/copy.h"

static void find_partners(flow *f, const problem *x)
{
    const rank_span all = {0, x->ranks}, root = {x->root, x->root + 1};
    const rank_span all_at_root = {0, x->rank == x->root ? x->ranks : 0};
    const coll_direction way = traits_of(x->collective)->direction;
    if (way == UP_TO_SELF || way == BELOW_SELF) {
        f->senders = (rank_span){0, x->rank + (way == UP_TO_SELF)};
        f->receivers = (rank_span){x->rank + 1, x->ranks};
    } else {
        f->senders = way == ALL_TO_ALL ? all : way == ROOT_TO_ALL ? root : all_at_root;
        f->receivers = way == ALL_TO_ALL ? all : way == ALL_TO_ROOT ? root : all_at_root;
    }
}

/* Of a buffer that holds one block. */
static size_t single_block(const problem *x)
{
    if (x->collective == REDUCE_SCATTER)
        return x->in_starts[x->rank + 1] - x->in_starts[x->rank];
    return traits_of(x->collective)->uneven ? x->own_bytes : x->bytes;
}

void flow_describe(flow *f, team *t, const call *c)
{
    const problem *const x = &c->problem;
    const bool personal = traits_of(x->collective)->personal;
    const bool collects = traits_of(x->collective)->collects;
    const bool scatters = personal && collective_has_root(x->collective);
    const size_t bytes = single_block(x);
    f->team = t;
    f->in = (blocks){&c->in, x->in_starts, 0, bytes, personal ? bytes : 0, SIZE_MAX};
    f->out = (blocks){&c->out, x->out_starts, 0, bytes, 0, SIZE_MAX};
    if (personal) /* the input sets the size */
        f->out.bytes += (size_t)c->spare;
    else
        f->in.bytes -= (size_t)c->spare;
    f->out.stride = collects ? f->out.bytes : 0;
    find_partners(f, x);
    f->reducer = c->reducer;
    f->longest = problem_longest_block(x);
    f->listed = personal && only_pairs_know_sizes(x->collective);
    f->personal = personal;
    f->direction = traits_of(x->collective)->direction;
    f->mutual = f->direction == ALL_TO_ALL;
    f->in_place = x->in_place || x->collective == BCAST;
    f->own_copy =
        !f->in_place && !c->reducer && f->senders.first <= x->rank && x->rank < f->senders.end;
    f->streams =
        f->longest * (collects ? (size_t)x->ranks : 1) >= t->node->processor->streaming_bytes;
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
    if (from.bytes > EAGER_BYTES && channel_is_distant(c) && c->whereabouts == IN_POOL &&
        buffer_is_packed(f->in.data))
        copy_streaming(message, f->in.data->base + from.at, from.bytes);
    else
        buffer_read(f->in.data, from.at, from.bytes, message);
}

void flow_deliver(const flow *f, range to, const void *from)
{
    OBSERVE(SHM_COPY, from, to.bytes);
    if (!buffer_is_packed(f->out.data) || !to.bytes)
        buffer_write(f->out.data, to.at, to.bytes, from);
    else
        (f->streams ? copy_streaming : copy_shared)(f->out.data->base + to.at, from, to.bytes);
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
    if (f->streams && buffer_is_packed(f->in.data) && buffer_is_packed(f->out.data))
        copy_streaming(f->out.data->base + to.at, f->in.data->base + from.at, to.bytes);
    else if (buffer_is_packed(f->in.data))
        buffer_write(f->out.data, to.at, to.bytes, f->in.data->base + from.at);
    else
        buffer_copy(f->out.data, to.at, f->in.data, from.at, to.bytes);
}
