#include "shm/node.h"

#include <sched.h>

enum { SPINS_BETWEEN_POLLS = 16, SPINS_BEFORE_YIELDING = 2048 };

static _Thread_local const wait_callback *current_wait_callback;

void node_set_wait_callback(const wait_callback *e)
{
    current_wait_callback = e;
}

bool node_runs_wait_callback(void)
{
    return current_wait_callback && current_wait_callback->run(current_wait_callback->subject);
}

void node_idle(const node *n, unsigned *turns)
{
    const unsigned turn = ++*turns;
    if (!current_wait_callback && !n->crowded && turn <= TURNS_BEFORE_POLLING) {
        relax();
        return;
    }
    if (!node_runs_wait_callback() || turn % SPINS_BETWEEN_POLLS == 0)
        n->poll();
    /* Even with a core for each rank, threads or another job may want it. */
    if (!n->poll_yields && (n->crowded || turn >= SPINS_BEFORE_YIELDING))
        sched_yield();
}
