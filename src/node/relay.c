#include "node/relay.h"

#include "node/exchange.h"

#include <string.h>

static audience neighbours(const hierarchy *h)
{
    return (audience){h->neighbours, h->children + (h->parent != NOBODY)};
}

/* Takes a message that spreads from `origin`, and passes it on. The origin has published it. */
static const char *spread(channel *c, const hierarchy *h, int origin, step_number now, size_t bytes)
{
    if (c->rank == origin)
        return channel_await(c, origin, now);
    const char *const message = channel_await(c, hierarchy_toward(h, c->rank, origin), now);
    if (neighbours(h).count == 1)
        return message;
    char *const copy = memcpy(channel_claim(c, now, bytes, neighbours(h)), message, bytes);
    channel_publish(c);
    return copy;
}

void relay_bcast(const flow *f, int root)
{
    channel *const c = &f->team->blocking;
    const hierarchy *const h = &f->team->trees[BY_PLACE];
    const size_t piece = exchange_piece(f);
    for (size_t round = 0; round < exchange_rounds(f, piece); round++) {
        const range part = exchange_stretch(f, piece, round);
        const step_number now = channel_steps(c, 1);
        if (c->rank == root) {
            buffer_read(f->in.data, part.at, part.bytes,
                        channel_claim(c, now, part.bytes, neighbours(h)));
            channel_publish(c);
        } else {
            flow_deliver(f, part, spread(c, h, root, now, part.bytes));
        }
        channel_finish(c, now);
    }
}

void relay_scatter(const flow *f, int root)
{
    channel *const c = &f->team->blocking;
    const hierarchy *const h = &f->team->trees[BY_PLACE];
    const size_t total = f->longest * (size_t)c->ranks;
    const range whole = {0, f->longest};
    const step_number now = channel_steps(c, 1);
    if (c->rank == root) {
        buffer_read(f->in.data, 0, total, channel_claim(c, now, total, neighbours(h)));
        channel_publish(c);
        flow_copy_own(f, whole);
    } else {
        flow_deliver(f, whole, spread(c, h, root, now, total) + (size_t)c->rank * f->longest);
    }
    channel_finish(c, now);
}

/* Data climbs in step `up`. The top's message belongs to the step after, in which it descends. */
static char *claim_upward(team *t, const hierarchy *h, int root, step_number up, size_t bytes)
{
    for (int child = 0; child < h->children; child++)
        channel_expect(&t->blocking, h->neighbours[child], up);
    if (h->parent != NOBODY)
        return channel_claim(&t->blocking, up, bytes, team_ranks(t, h->parent, h->parent + 1));
    return channel_claim(&t->blocking, up + 1, bytes,
                         root == NOBODY ? neighbours(h) : team_ranks(t, root, root + 1));
}

/* The top's message, or NULL at a rank that does not get it. */
static const char *await_result(channel *c, const hierarchy *h, int root, step_number down,
                                size_t bytes)
{
    if (root == NOBODY)
        return spread(c, h, h->row[0], down, bytes);
    return root == c->rank ? channel_await(c, h->row[0], down) : NULL;
}

static void reduce_upward(const flow *f, const hierarchy *h, int root, step_number up, range part)
{
    channel *const c = &f->team->blocking;
    char *const sum = claim_upward(f->team, h, root, up, part.bytes);
    buffer_read(f->in.data, part.at, part.bytes, sum);
    for (int child = 0; child < h->children; child++) {
        const char *const theirs = channel_await(c, h->neighbours[child], up);
        if (f->reducer)
            combine(f->reducer, sum, sum, theirs, part.bytes);
    }
    channel_publish(c);
}

void relay_reduce(const flow *f, int root, ordering order)
{
    channel *const c = &f->team->blocking;
    const hierarchy *const h = &f->team->trees[order];
    const size_t piece = exchange_piece(f);
    for (size_t round = 0; round < exchange_rounds(f, piece); round++) {
        const range part = exchange_stretch(f, piece, round);
        const step_number up = channel_steps(c, 2);
        reduce_upward(f, h, root, up, part);
        const char *const result = await_result(c, h, root, up + 1, part.bytes);
        if (result)
            flow_deliver(f, part, result);
        channel_finish(c, up + 1);
    }
}

/* A subtree's blocks travel in the order of the row. */
void relay_allgather(const flow *f)
{
    channel *const c = &f->team->blocking;
    const hierarchy *const h = &f->team->trees[BY_PLACE];
    const size_t block = f->longest;
    const int mine = h->position[c->rank];
    const step_number up = channel_steps(c, 2);
    char *const all = claim_upward(f->team, h, NOBODY, up, (size_t)(h->end - mine) * block);
    buffer_read(f->in.data, f->in.at, block, all);
    for (int child = 0; child < h->children; child++) {
        const int first = h->position[h->neighbours[child]];
        const int end = child + 1 < h->children ? h->position[h->neighbours[child + 1]] : h->end;
        memcpy(all + (size_t)(first - mine) * block, channel_await(c, h->neighbours[child], up),
               (size_t)(end - first) * block);
    }
    channel_publish(c);
    const char *const result = await_result(c, h, NOBODY, up + 1, (size_t)c->ranks * block);
    for (int i = 0; i < c->ranks; i++)
        flow_deliver(f, block_of(&f->out, h->row[i]), result + (size_t)i * block);
    channel_finish(c, up + 1);
}
