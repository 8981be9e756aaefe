/* The nonblocking work of one context. Calls begin in the order of their starts, whichever thread
 * finds the time, and those of one path end in that order unless the program asks for a later one.
 */
#pragma once

#include "exec/shm/nonblocking.h"
#include "mpi/host/progress.h"

STAILQ_HEAD(task_list, work);

typedef struct {
    pending pending;           /* first, so that its function can find the rest */
    struct task_list incoming; /* under pending_lock. The rest belongs to whoever has entered */
    nonblocking_queue posted;
    struct task_list planned, offloaded;
    bool first_plan_runs;
    size_t users_operations; /* calls here that may run the program's code */
} queue;

static inline void queue_init(queue *q)
{
    STAILQ_INIT(&q->incoming);
    STAILQ_INIT(&q->planned);
    STAILQ_INIT(&q->offloaded);
}
