#include "plan/plan.h"

#include <stdlib.h>

void plan_clear(plan *p)
{
    *p = (plan){.steps = p->steps,
                .waits = p->waits,
                .step_room = p->step_room,
                .wait_room = p->wait_room,
                .table = p->table,
                .table_room = p->table_room};
}

void plan_free(plan *p)
{
    free(p->steps);
    free(p->waits);
    free(p->table);
    *p = (plan){0};
}

size_t plan_footprint(const plan *p)
{
    return p->step_room * sizeof *p->steps + p->wait_room * sizeof *p->waits +
           p->table_room * sizeof *p->table;
}

const char *step_name(step_kind kind)
{
    static const char *const names[] = {
        [STEP_SEND] = "send",       [STEP_CONTRIBUTE] = "contribute", [STEP_SIGNAL] = "signal",
        [STEP_RECV] = "recv",       [STEP_COMBINE] = "combine",       [STEP_AWAIT] = "await",
        [STEP_COPY] = "copy",       [STEP_REDUCE] = "reduce",         [STEP_NODE] = "node",
        [STEP_ENCLOSE] = "enclose",
    };
    return names[kind];
}
