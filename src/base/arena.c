#include "base/arena.h"

#include <stdlib.h>

/* With its header, a chunk is as long as the C library keeps at hand for each thread. */
enum { CHUNK_BYTES = 1000 };

typedef struct chunk {
    struct chunk *next;
    char space[];
} chunk;

void *arena_grow(arena *a, size_t bytes)
{
    chunk *const c = a->may_grow ? malloc(sizeof *c + larger(bytes, CHUNK_BYTES)) : NULL;
    if (!c) {
        a->failed = true;
        return NULL;
    }
    c->next = a->chunks;
    a->chunks = c;
    if (bytes < CHUNK_BYTES) {
        a->next = c->space + bytes;
        a->end = c->space + CHUNK_BYTES;
    }
    return c->space;
}

void arena_free_chunks(arena *a)
{
    for (chunk *c; (c = a->chunks); free(c))
        a->chunks = c->next;
}
