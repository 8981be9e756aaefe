#include "shm/single_copy.h"

#include "shm/cross_memory.h"

/* Longer copies would make memcpy take a slower way. */
#define HEAP_FRAGMENT (256 * KiB)

location locate(const team *t, const char *address)
{
    const pool *const heap = t->node->heap;
    return (location){(uintptr_t)address, heap ? pool_ref_in_share(heap, address) : 0};
}

static bool copy_in_heap(const flow *f, char *to, const char *from, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += HEAP_FRAGMENT)
        (f->streams ? copy_streaming : copy_shared)(to + done, from + done,
                                                    smaller(HEAP_FRAGMENT, bytes - done));
    return true;
}

bool copy_from_rank(const flow *f, int rank, location from, char *to, size_t bytes)
{
    return from.in_heap
               ? copy_in_heap(f, to, pool_address(f->team->node->heap, from.in_heap), bytes)
               : remote_read(team_process(f->team, rank), from.address, to, bytes);
}

bool copy_to_rank(const flow *f, int rank, location to, const char *from, size_t bytes)
{
    return to.in_heap ? copy_in_heap(f, pool_address(f->team->node->heap, to.in_heap), from, bytes)
                      : remote_write(team_process(f->team, rank), to.address, from, bytes);
}

static size_t threshold_of_pair(const flow *f)
{
    const processor *const p = f->team->node->processor;
    if (f->streams) /* two copies win again, since they can write past the cache */
        return SIZE_MAX;
    return f->reducer  ? p->single_copy_sum
           : f->mutual ? p->single_copy_both_ways
                       : p->single_copy_one_way;
}

size_t single_copy_threshold(const flow *f)
{
    const node *const n = f->team->node;
    const int ranks = f->team->ranks;
    if (!n->single_copy)
        return SIZE_MAX;
    if (ranks == 2 && !n->crowded)
        return threshold_of_pair(f);
    if (f->reducer)
        return n->crowded || ranks > FAN_IN ? SIZE_MAX : 64 * KiB * (size_t)ranks;
    /* Many readers share one copy in the pool, but would contend for the pages of a buffer. */
    return f->personal || f->direction == ALL_TO_ROOT ? 32 * KiB : SIZE_MAX;
}
