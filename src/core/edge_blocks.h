/* Where the block of each edge lies, in the buffers of a neighbourhood collective. */
#pragma once

#include "core/call.h"

typedef struct {
    size_t at, bytes;
} edge_block;

static inline edge_block block_to_send(const problem *x, int edge)
{
    if (x->in_starts)
        return (edge_block){x->in_starts[edge], x->in_starts[edge + 1] - x->in_starts[edge]};
    const size_t before = traits_of(x->collective)->personal ? (size_t)edge : 0;
    return (edge_block){before * x->own_bytes, x->own_bytes};
}

static inline edge_block place_to_fill(const problem *x, int edge)
{
    if (x->out_starts)
        return (edge_block){x->out_starts[edge], x->out_starts[edge + 1] - x->out_starts[edge]};
    return (edge_block){(size_t)edge * x->remote_bytes, x->remote_bytes};
}

/* How many blocks travel between two partners. An allgather has one for all their edges. */
static inline int blocks_between(const problem *x, const partner *p)
{
    return traits_of(x->collective)->personal ? p->count : 1;
}

/* Of those that a rank sends to itself. */
static inline int loop_blocks(const problem *x)
{
    const partner *const self = &x->neighborhood->destinations.self;
    return self->count ? blocks_between(x, self) : 0;
}

/* The edges whose places a source's i-th block fills. */
typedef struct {
    const int *first, *end;
} edge_run;

/* Empty if the source has more edges than this rank knows of. */
static inline edge_run edges_filled(const problem *x, const partner *source, size_t i)
{
    if (!traits_of(x->collective)->personal)
        return (edge_run){source->edges, source->edges + source->count};
    const size_t count = (size_t)source->count;
    return (edge_run){source->edges + smaller(i, count), source->edges + smaller(i + 1, count)};
}

static inline bool fits_places(const problem *x, edge_run edges, size_t bytes)
{
    bool fits = edges.first < edges.end;
    for (const int *edge = edges.first; edge < edges.end; edge++)
        fits &= bytes <= place_to_fill(x, *edge).bytes;
    return fits;
}
