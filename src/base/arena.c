#include "base/arena.h"

#include <stdatomic.h>
#include <stdlib.h>

/* With its header, a chunk is as long as the C library keeps at hand for each thread. */
enum { CHUNK_BYTES = 1000 };

/* It would give long ones back to the system, and fresh pages cost more than filling them does. So
 * there is a spare for each of two users at a time. */
#define SHORTEST_SPARE (32 * KiB)
#define LONGEST_SPARE (8 * MiB)

typedef struct chunk {
    struct chunk *next;
    size_t bytes;
    char space[];
} chunk;

static _Atomic(chunk *) spares[2];

static chunk *new_chunk(size_t bytes)
{
    for (size_t i = 0; bytes >= SHORTEST_SPARE && i < LENGTH(spares); i++) {
        chunk *const c = atomic_exchange(&spares[i], NULL);
        if (c && c->bytes >= bytes && c->bytes / 4 < bytes)
            return c;
        free(c ? atomic_exchange(&spares[i], c) : NULL);
    }
    chunk *const c = malloc(sizeof *c + bytes);
    if (c)
        c->bytes = bytes;
    return c;
}

static void free_chunk(chunk *c)
{
    for (size_t i = 0;
         c && c->bytes >= SHORTEST_SPARE && c->bytes <= LONGEST_SPARE && i < LENGTH(spares); i++)
        c = atomic_exchange(&spares[i], c);
    free(c);
}

void *arena_grow(arena *a, size_t bytes)
{
    chunk *const c = a->may_grow ? new_chunk(larger(bytes, CHUNK_BYTES)) : NULL;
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
    for (chunk *c; (c = a->chunks); free_chunk(c))
        a->chunks = c->next;
}
