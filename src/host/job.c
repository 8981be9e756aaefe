#include "host/job.h"

#include "host/errors.h"
#include "host/functions.h"

#include <stdatomic.h>
#include <stdlib.h>

job_state job = {.declined = "MPI_Init has not been called"};

/* MPI promises tags up to 32,767. A bit stands for a pair. */
enum { TAG_PAIRS = 32768 / 2, WORD_BITS = 64 };
static _Atomic uint64_t taken_tags[TAG_PAIRS / WORD_BITS] = {1u << JOB_TAG};

int job_take_tag(void)
{
    for (size_t word = 0; word < LENGTH(taken_tags); word++)
        for (uint64_t seen = taken_tags[word]; ~seen;) {
            const int bit = __builtin_ctzll(~seen);
            if (atomic_compare_exchange_weak(&taken_tags[word], &seen, seen | 1ull << bit))
                return 2 * ((int)word * WORD_BITS + bit);
        }
    return -1;
}

void job_return_tag(int tag)
{
    if (tag >= 0)
        atomic_fetch_and(&taken_tags[tag / 2 / WORD_BITS], ~(1ull << tag / 2 % WORD_BITS));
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

/* A probe that finds a message returns without making progress, so this one must find none. */
void job_poll(void)
{
    int found;
    PMPI_Iprobe(job.rank, JOB_TAG, job.world, &found, MPI_STATUS_IGNORE);
}

void *job_allocate(size_t count, size_t size)
{
    void *const memory = calloc(larger(count, 1), size);
    if (!memory)
        abort_job("out of memory");
    return memory;
}
