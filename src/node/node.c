#include "node/node.h"

#include <sched.h>

enum { SPINS_FIRST = 128, SPINS_BETWEEN_POLLS = 16, SPINS_BEFORE_YIELDING = 2048 };
enum { YIELDS_BETWEEN_POLLS = 8 };

static _Thread_local const errand *current_errand;

void node_set_errand(const errand *e)
{
    current_errand = e;
}

void node_idle(const node *n, unsigned *turns)
{
    const unsigned turn = ++*turns;
    if (current_errand) {
        if (!current_errand->run(current_errand->subject) || turn % SPINS_BETWEEN_POLLS == 0)
            n->poll();
        if (n->crowded || turn >= SPINS_BEFORE_YIELDING)
            sched_yield();
    } else if (n->crowded) {
        if (turn % YIELDS_BETWEEN_POLLS == 0)
            n->poll();
        sched_yield();
    } else if (turn < SPINS_FIRST || turn % SPINS_BETWEEN_POLLS) {
        relax();
    } else {
        n->poll();
        if (turn >= SPINS_BEFORE_YIELDING) /* threads or another job may want the core */
            sched_yield();
    }
}
