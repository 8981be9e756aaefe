#include "bench/ranks/sample.h"

#include <math.h>
#include <sched.h>

bool sampler_open(sampler *s, gate *g, const cell *of, const bench_method *method, MPI_Comm comm)
{
    *s = (sampler){.gate = g, .roots = 1};
    if (collective_has_root(of->collective))
        s->roots = g->ranks < MOST_ROOTS ? g->ranks : MOST_ROOTS;
    /* The rest of the memory is left to the libraries, which may copy whole buffers. */
    return gate_all(g, workload_create(&s->work, of, method, comm, g->memory_share / 3));
}

void sampler_choose_root(sampler *s, int turn)
{
    s->work.arguments.root = turn % s->roots * s->work.ranks / s->roots;
}

/* Stands for a program's own work: it takes the processor, and never enters MPI. */
static void work_for(const gate *g, int64_t nanoseconds)
{
    for (const int64_t end = gate_now(g) + nanoseconds; gate_now(g) < end;)
        ;
}

double take_sample(sampler *s, const entry_point *entry, MPI_Request *request, int64_t work_ns,
                   bool *wrong)
{
    gate *g = s->gate;
    workload_fill(&s->work, ++s->salt);

    const int64_t start = gate_pass(g, (interval){0}).start;
    interval own;
    while ((own.began = gate_now(g)) < start)
        if (g->crowded)
            sched_yield();
    if (entry->form == PERSISTENT)
        entry->start(request);
    else
        call(entry, &s->work.arguments, request);
    if (work_ns)
        work_for(g, work_ns);
    if (entry->form != BLOCKING)
        entry->wait(request, MPI_STATUS_IGNORE);
    own.ended = gate_now(g);
    const interval whole = gate_pass(g, own).whole;

    *wrong |= !workload_is_right(&s->work, s->salt);
    s->clock = whole.ended;
    return fmax((double)(whole.ended - whole.began) - g->clock_cost, 1);
}
