/* Finds where the program made a call, also through MPI's bindings for Fortran and C++. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

/* One address that a call returns to. It lasts for ever. */
typedef struct site {
    const void *returns_to;
    uint64_t offset; /* of the call, within the binary */
    /* Unless 0, this is in a binding, and the program's address last lay this far up the stack. */
    atomic_size_t distance;
    bool is_in_binding;
    struct site *next;
    char binary[];
} site;

enum { SITE_BITS = 10 };
extern _Atomic(site *) sites[1 << SITE_BITS];

ALWAYS_INLINE site *site_if_known(const void *returns_to)
{
    site *s = atomic_load_explicit(&sites[hash_bits((uintptr_t)returns_to, SITE_BITS)],
                                   memory_order_acquire);
    while (s && s->returns_to != returns_to)
        s = s->next;
    return s;
}

const site *site_search(const void *returns_to, uintptr_t frame);

/* The word may be one that the address sanitizer guards. */
__attribute__((no_sanitize_address)) static inline const void *word_at(uintptr_t frame,
                                                                       size_t distance)
{
    return *(const void *const *)(frame + distance);
}

/* `frame` is the address of an object on the stack of the function that will return there. */
ALWAYS_INLINE const site *site_of(const void *returns_to, uintptr_t frame)
{
    site *s = site_if_known(returns_to);
    const size_t distance = s ? atomic_load_explicit(&s->distance, memory_order_relaxed) : 0;
    if (distance)
        s = site_if_known(word_at(frame, distance));
    return s && !s->is_in_binding ? s : site_search(returns_to, frame);
}
