#include "mpi/host/job.h"

#include "mpi/host/errors.h"
#include "mpi/host/functions.h"

#include <stdatomic.h>
#include <stdlib.h>

job_state job = {.declined = "MPI_Init has not been called"};

enum { WORD_BITS = 64 };
static _Atomic uint64_t taken[MOST_CONTEXTS / WORD_BITS] = {1};
static atomic_uint next_number;

unsigned job_context_limit(void)
{
    static atomic_uint limit;
    if (!limit) {
        int *largest, found = 0;
        PMPI_Comm_get_attr(job_default_comm(), MPI_TAG_UB, (void *)&largest, &found);
        limit = (unsigned)smaller((found ? (size_t)*largest : INT16_MAX) / CONTEXT_TAGS,
                                  job.settings.timeout > 0 ? MOST_TIMED_CONTEXTS : MOST_CONTEXTS);
    }
    return limit;
}

/* Tags are used again as late as can be, in case a stray message still has one. */
int job_take_tags(void)
{
    const unsigned limit = job_context_limit();
    for (unsigned tries = 0; tries < limit; tries++) {
        const unsigned number = next_number++ % limit;
        const uint64_t bit = (uint64_t)1 << number % WORD_BITS;
        if (!(atomic_fetch_or(&taken[number / WORD_BITS], bit) & bit))
            return (int)number * CONTEXT_TAGS;
    }
    return -1;
}

int job_context_number(int first)
{
    return first / CONTEXT_TAGS;
}

void job_return_tags(int first)
{
    const int number = job_context_number(first);
    if (first >= 0)
        atomic_fetch_and(&taken[number / WORD_BITS], ~((uint64_t)1 << number % WORD_BITS));
}

MPI_Comm job_copy_of(MPI_Comm comm)
{
    MPI_Group group;
    MPI_Comm copy;
    PMPI_Comm_group(comm, &group);
    host.MPI_Comm_create_group(comm, group, JOB_TAG, &copy);
    PMPI_Group_free(&group);
    return copy;
}

void *job_allocate(size_t count, size_t size)
{
    void *const memory = calloc(larger(count, 1), size);
    if (!memory)
        abort_job("out of memory");
    return memory;
}
