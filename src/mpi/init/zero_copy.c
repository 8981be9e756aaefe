#include "mpi/init/zero_copy.h"

#include "mpi/host/job.h"
#include "shm/heap_copy.h"

#include <dlfcn.h>

static heap own;
static bool has_own;

static void before_fork(void)
{
    heap_before_fork(&own);
}

static void in_parent(void)
{
    heap_in_parent(&own);
}

static void in_child(void)
{
    heap_in_child(&own);
}

static heap *preloaded(void)
{
    return dlsym(RTLD_DEFAULT, "tutti_heap");
}

heap *zero_copy_heap(void)
{
    heap *const found = preloaded();
    if (found)
        return found;
    if (job.settings.zero_copy && job.rank == 0)
        log_line("TUTTI_ZERO_COPY reaches only MPI_Alloc_mem, since libtutti-allocator.so is not "
                 "preloaded; `tutti run` does that");
    heap_init(&own, job.settings.heap_share ? job.settings.heap_share : SIZE_MAX);
    has_own = !pthread_atfork(before_fork, in_parent, in_child);
    return zero_copy_own_heap();
}

void zero_copy_decline(void)
{
    heap *const found = preloaded();
    if (found)
        found->is_closed = true;
}

heap *zero_copy_own_heap(void)
{
    return has_own ? &own : NULL;
}
