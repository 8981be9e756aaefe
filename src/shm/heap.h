/* A process's allocator for long blocks, in memory that the other ranks of the node can attach. A
 * collective then needs neither a message nor the kernel to copy them.
 *
 * It needs no MPI and never calls malloc, so it can serve malloc itself (see allocator/). Every
 * function is safe to call from several threads. */
#pragma once

#include "base/basics.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum { HEAP_SEGMENTS = 48, HEAP_CLASSES = 48 };

/* What the pages of an extent hold. Freed ones are kept for a while, and then cleared. */
typedef enum { EXTENT_USED, EXTENT_KEPT, EXTENT_CLEAR, EXTENT_CLEARING } extent_state;

/* Adjacent pages. Each page has such a tag in private memory, of which the first and the last of an
 * extent count. */
typedef struct extent {
    size_t pages;
    extent_state state;
    unsigned segment;
    LIST_ENTRY(extent) in_class;
    TAILQ_ENTRY(extent) by_age;
} extent;

typedef struct {
    char *base;
    size_t bytes;
    int id; /* System V's */
    extent *tags;
    char *copy; /* for a child, during a fork */
} heap_segment;

typedef struct heap {
    /* Segments are only ever added, so they are read without the lock. */
    atomic_uint segment_count;
    atomic_bool is_closed; /* it gives out no more blocks */
    heap_segment segments[HEAP_SEGMENTS];

    pthread_mutex_t lock;
    bool is_private;                           /* in a forked child */
    size_t page, limit, used, kept, most_kept; /* bytes */
    size_t last_huge, temporary; /* the last huge block that was freed; the same if it recurs */
    unsigned colour;
    LIST_HEAD(, extent) free[2][HEAP_CLASSES]; /* kept, and clear */
    TAILQ_HEAD(, extent) kept_by_age;
} heap;

/* `limit` bounds the bytes in use. A heap has no end, since its blocks outlive MPI_Finalize. */
void heap_init(heap *h, size_t limit);

/* Aligned to a cache line, or to a larger power of two. NULL if the heap cannot grow. */
void *heap_allocate(heap *h, size_t bytes, size_t alignment, bool zeroed);

/* NULL unless the address lies in the heap. */
static inline const heap_segment *heap_segment_of(const heap *h, const void *address)
{
    for (unsigned i = atomic_load_explicit(&h->segment_count, memory_order_acquire); i-- > 0;)
        if ((uintptr_t)address - (uintptr_t)h->segments[i].base < h->segments[i].bytes)
            return &h->segments[i];
    return NULL;
}

/* These take a block of the heap. */
size_t heap_usable_size(const heap *h, const void *block);
/* False if the block cannot have that size where it lies. */
bool heap_resize(heap *h, void *block, size_t bytes);
void heap_free(heap *h, void *block);
