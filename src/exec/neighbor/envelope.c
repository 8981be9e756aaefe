#include "exec/neighbor/envelope.h"

#include <string.h>

/* A block for another rank is copied twice more, and delays those behind it. */
enum { RELAYED_SHARE = 8 };

typedef struct {
    char *start; /* or NULL */
    size_t length, room;
} writer;

static void add_section(writer *w, const call *c, const partner *to, int blocks, size_t longest)
{
    const problem *const x = &c->problem;
    section *const s = w->start ? (section *)(w->start + w->length) : NULL;
    size_t length = header_bytes(blocks);
    for (int i = 0; i < blocks; i++) {
        const edge_block block = block_to_send(x, to->edges[i]);
        const size_t padded = enclosed_bytes(block.bytes);
        const bool fits = padded <= smaller(longest, w->room);
        if (s)
            s->labels[i] = (block_label){block.bytes & INT64_MAX, fits};
        if (!fits)
            continue;
        if (s && padded) {
            memset((char *)s + length + padded - BLOCK_LABEL_BYTES, 0, BLOCK_LABEL_BYTES);
            buffer_read(&c->in, block.at, block.bytes, (char *)s + length);
        }
        length += padded;
        w->room -= padded;
    }
    if (s)
        *s = (section){x->rank, to->rank, (uint32_t)blocks, (uint32_t)length};
    w->length += length;
}

size_t envelope_write(char *to, const call *c, const partner *destination, bool relays,
                      size_t capacity)
{
    const problem *const x = &c->problem;
    const edge_list *const all = &x->neighborhood->destinations;
    const bool personal = traits_of(x->collective)->personal;
    writer w = {to, 0, capacity};
    add_section(&w, c, destination, blocks_between(x, destination), capacity);
    for (const partner *p = all->partners; relays && p < all->partners + all->partner_count; p++)
        if (p->relay == destination->rank && p != destination)
            add_section(&w, c, p, personal ? p->count : 0, capacity / RELAYED_SHARE);
    return w.length;
}
