#include "exec/p2p/scratch_pool.h"

#include <pthread.h>
#include <stdlib.h>

enum { SMALL = 256 };
#define BUDGET (128 * MiB)

typedef struct block {
    struct block *next;
    size_t bytes;
} block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static block *kept; /* the most recently used first */
static size_t kept_bytes;

/* Powers of two, so that calls of similar size share blocks. Untouched pages cost nothing. */
static size_t size_class(size_t bytes)
{
    if (bytes > BUDGET)
        return round_up(bytes, CACHE_LINE);
    size_t size = SMALL;
    while (size < bytes)
        size *= 2;
    return size;
}

static void free_blocks(block *b)
{
    for (block *next; b; b = next) {
        next = b->next;
        free(b);
    }
}

static block *take_kept(size_t bytes)
{
    pthread_mutex_lock(&lock);
    block **link = &kept;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    block *const b = *link;
    if (b) {
        *link = b->next;
        kept_bytes -= bytes;
    }
    pthread_mutex_unlock(&lock);
    return b;
}

static void keep(block *b, size_t bytes)
{
    block *surplus = NULL;
    pthread_mutex_lock(&lock);
    *b = (block){kept, bytes};
    kept = b;
    kept_bytes += bytes;
    if (kept_bytes > BUDGET) {
        block **link = &kept;
        for (kept_bytes = 0; *link && kept_bytes + (*link)->bytes <= BUDGET; link = &(*link)->next)
            kept_bytes += (*link)->bytes;
        surplus = *link;
        *link = NULL;
    }
    pthread_mutex_unlock(&lock);
    free_blocks(surplus);
}

char *scratch_pool_borrow(scratch_pool *s, size_t bytes)
{
    block *b = bytes <= SMALL ? s->small : take_kept(size_class(bytes));
    if (!b)
        b = aligned_alloc(CACHE_LINE, size_class(bytes));
    else if (bytes <= SMALL)
        s->small = b->next;
    s->lent_bytes += b ? bytes : 0;
    return (char *)b;
}

void scratch_pool_return(scratch_pool *s, char *memory, size_t bytes)
{
    block *const b = (block *)memory;
    s->lent_bytes -= bytes;
    if (bytes <= SMALL) {
        b->next = s->small;
        s->small = b;
    } else if (bytes <= BUDGET) {
        keep(b, size_class(bytes));
    } else {
        free(b);
    }
}

void scratch_pool_free(scratch_pool *s)
{
    free_blocks(s->small);
}
