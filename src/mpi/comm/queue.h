/* The nonblocking work of one context. Calls begin in the order of their starts, whichever thread
 * finds the time. Those in shared memory end in that order unless the program asks for a later one,
 * and so do the plans of one lane. */
#pragma once

#include "exec/shm/nonblocking.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"

STAILQ_HEAD(task_list, work);

typedef struct {
    pending pending;           /* first, so that its function can find the rest */
    struct task_list incoming; /* under pending_lock. The rest belongs to whoever has entered */
    nonblocking_queue posted;
    struct task_list planned[LANES], offloaded;
    unsigned busy_lanes;     /* a bit for each that has plans */
    size_t users_operations; /* calls here that may run the program's code */
} queue;

static inline void queue_init(queue *q)
{
    STAILQ_INIT(&q->incoming);
    for (size_t lane = 0; lane < LANES; lane++)
        STAILQ_INIT(&q->planned[lane]);
    STAILQ_INIT(&q->offloaded);
}
