#include "shm/single_copy.h"

#include "shm/cross_memory.h"

location locate(const team *t, const char *address)
{
    pool *const heaps = t->node->heap;
    return (location){(uintptr_t)address, heaps ? pool_ref_in_heap(heaps, address) : 0};
}

bool slows_kernel_copy(const team *t, uintptr_t to, uintptr_t from)
{
    if (!slows_string_copy(to, from))
        return false;
    if (t->node->string_copy == UNTIMED)
        t->node->string_copy = string_copy_crawls() ? CRAWLS : KEEPS_PACE;
    return t->node->string_copy == CRAWLS;
}

static bool copy_in_heap(const flow *f, char *to, const char *from, size_t bytes)
{
    if (!to || !from) /* the other's segment cannot be mapped */
        return false;
    flow_store(f, FROM_MESSAGE, to, from, bytes);
    return true;
}

bool copy_from_rank(const flow *f, int rank, location from, char *to, size_t bytes)
{
    OBSERVE(SHM_REMOTE, .bytes = bytes, .peer = rank);
    return from.in_heap
               ? copy_in_heap(f, to, pool_address(f->team->node->heap, from.in_heap), bytes)
               : remote_read(team_process(f->team, rank), from.address, to, bytes);
}

bool copy_to_rank(const flow *f, int rank, location to, const char *from, size_t bytes)
{
    OBSERVE(SHM_REMOTE, .bytes = bytes, .peer = rank);
    return to.in_heap ? copy_in_heap(f, pool_address(f->team->node->heap, to.in_heap), from, bytes)
                      : remote_write(team_process(f->team, rank), to.address, from, bytes);
}
