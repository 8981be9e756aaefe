/* Memory that is taken piece by piece and given back at once. It begins in its owner's own space,
 * so that a few small pieces cost no allocation. */
#pragma once

#include "base/basics.h"

typedef struct {
    char *next, *end;
    struct chunk *chunks;
    bool may_grow; /* if not, it needs no releasing */
    bool failed;
} arena;

enum { ARENA_ALIGNMENT = 8 };

static inline arena arena_in(void *space, size_t bytes, bool may_grow)
{
    return (arena){space, (char *)space + bytes, .may_grow = may_grow};
}

void *arena_grow(arena *a, size_t bytes);
void arena_free_chunks(arena *a);

/* NULL, and the arena has failed, if there is no room. */
static inline void *arena_take(arena *a, size_t bytes)
{
    bytes = round_up(bytes, ARENA_ALIGNMENT);
    if (bytes > (size_t)(a->end - a->next))
        return arena_grow(a, bytes);
    a->next += bytes;
    return a->next - bytes;
}

static inline void arena_release(arena *a)
{
    if (a->chunks)
        arena_free_chunks(a);
}
