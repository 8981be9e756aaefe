#include "mpi/request/peek.h"

#include "exec/shm/blocking.h"
#include "mpi/host/job.h"
#include "select/announce.h"
#include "select/shm.h"

status find_telling_step(problem x, const method *envelope, step *found)
{
    plan steps = {0};
    x.bytes = 1;
    found->kind = STEP_COPY;
    for (bool more = true; more && found->kind == STEP_COPY;) {
        size_t number = steps.end;
        more = plan_next_round(&steps, &x, envelope);
        for (; number < steps.end && found->kind == STEP_COPY; number++) {
            const step *const s = plan_step(&steps, number);
            if (s->kind == STEP_RECV || (s->kind == STEP_NODE && x.collective != GATHER))
                *found = *s;
        }
    }
    plan_free(&steps);
    return found->kind == STEP_COPY ? STATUS_NO_MEMORY : STATUS_DONE;
}

status peek_size(messenger *m, const step *telling, bool waits, size_t *bytes)
{
    if (telling->kind == STEP_NODE) {
        method how;
        select_shm(&how, &job.node, &(problem){telling->collective, m->team->ranks, .unit = 1},
                   BLOCKING);
        return shm_peek(m->team, &how, telling->root, bytes);
    }
    const size_t blocks = telling->to.bytes;
    const status outcome =
        messenger_peek(m, telling->peer, blocks * MOST_ENCLOSED_BYTES, waits, bytes);
    *bytes /= blocks;
    return outcome;
}
