#include "shm/node.h"

#include <sched.h>

enum { SPINS_FIRST = 4, SPINS_BETWEEN_POLLS = 16, SPINS_BEFORE_YIELDING = 2048 };
enum { YIELDS_BETWEEN_POLLS = 8 };

static _Thread_local const wait_callback *current_wait_callback;

void node_set_wait_callback(const wait_callback *e)
{
    current_wait_callback = e;
}

void node_idle(const node *n, unsigned *turns)
{
    const unsigned turn = ++*turns;
    if (current_wait_callback) {
        if (!current_wait_callback->run(current_wait_callback->subject) ||
            turn % SPINS_BETWEEN_POLLS == 0)
            n->poll();
        if (n->crowded || turn >= SPINS_BEFORE_YIELDING)
            sched_yield();
    } else if (n->crowded) {
        if (turn % YIELDS_BETWEEN_POLLS == 0)
            n->poll();
        sched_yield();
    } else if (turn < SPINS_FIRST) {
        relax();
    } else {
        n->poll();
        if (turn >= SPINS_BEFORE_YIELDING) /* threads or another job may want the core */
            sched_yield();
    }
}
