#include "bench/ranks/measure.h"

#include "bench/ranks/workload.h"

#include <math.h>
#include <sched.h>

enum { MOST_ROOTS = 4, FEWEST_SAMPLES = 4, MOST_SAMPLES = 4096, WARM_UP_SHARE = 5 };

typedef struct {
    gate *gate;
    workload work;
    entry_point entries[SIDES];
    int roots; /* they take turns, and are spread over the ranks */
    MPI_Request requests[SIDES][MOST_ROOTS];
    int salt;
    bool wrong[SIDES];
    int64_t clock; /* when the last sample ended */
} trial;

static void choose_root(trial *t, int turn)
{
    t->work.arguments.root = turn * t->work.ranks / t->roots;
}

/* Stands for a program's own work: it takes the processor, and never enters MPI. */
static void work_for(const gate *g, int64_t nanoseconds)
{
    for (const int64_t end = gate_now(g) + nanoseconds; gate_now(g) < end;)
        ;
}

static double take_sample(trial *t, side of, int turn, int64_t work_ns)
{
    const entry_point *entry = &t->entries[of];
    MPI_Request *request = &t->requests[of][turn];
    gate *g = t->gate;
    choose_root(t, turn);
    workload_fill(&t->work, ++t->salt);

    const int64_t start = gate_pass(g, (interval){0}).start;
    interval own;
    while ((own.began = gate_now(g)) < start)
        if (g->crowded)
            sched_yield();
    if (entry->form == PERSISTENT)
        entry->start(request);
    else
        call(entry, &t->work.arguments, request);
    if (work_ns)
        work_for(g, work_ns);
    if (entry->form != BLOCKING)
        entry->wait(request, MPI_STATUS_IGNORE);
    own.ended = gate_now(g);
    const interval whole = gate_pass(g, own).whole;

    t->wrong[of] |= !workload_is_right(&t->work, t->salt);
    t->clock = whole.ended;
    return fmax((double)(whole.ended - whole.began) - g->clock_cost, 1);
}

/* Each side goes first equally often, and for every root. Both affect the time, so each pairing
 * has its own median. Returns the number of samples of a side. */
static int time_sides(trial *t, int64_t budget_ns, int64_t work_ns, double nanoseconds[SIDES])
{
    static double samples[SIDES][MOST_SAMPLES], scratch[MOST_SAMPLES];
    const int64_t end = t->clock + budget_ns;
    int count = 0;
    for (; count < FEWEST_SAMPLES || (count < MOST_SAMPLES && t->clock < end); count++) {
        const int turn = count % t->roots;
        const side first = (turn + count / t->roots) % 2 ? HOST : TUTTI;
        const side second = first == HOST ? TUTTI : HOST;
        samples[first][count] = take_sample(t, first, turn, work_ns);
        samples[second][count] = take_sample(t, second, turn, work_ns);
    }
    const int groups = count >= 6 * t->roots ? 2 * t->roots : 1;
    for (side s = 0; s < SIDES; s++)
        nanoseconds[s] = mean_of_medians(samples[s], (size_t)count, (size_t)groups, scratch);
    return count;
}

/* Takes page faults and lazy set-up out of the measurement. */
static void warm_up(trial *t, int64_t budget_ns)
{
    take_sample(t, TUTTI, 0, 0);
    const int64_t end = t->clock + budget_ns;
    for (int i = 0; i < t->roots || (i < MOST_SAMPLES && t->clock < end); i++)
        for (side s = 0; s < SIDES; s++)
            take_sample(t, s, i % t->roots, 0);
}

static void time_cell(trial *t, const bench_method *method, cell *c)
{
    const int64_t budget_ns = method->cell_ms * INT64_C(1000000);
    double alone[SIDES], with_work[SIDES];
    warm_up(t, budget_ns / WARM_UP_SHARE);
    c->samples = time_sides(t, budget_ns, 0, alone);
    for (side s = 0; s < SIDES; s++)
        c->microseconds[s] = alone[s] / 1000;
    if (!method->overlap)
        return;
    /* Both sides get the same work, which is long enough to hide the slower. */
    const double work_ns = ceil(fmax(alone[TUTTI], alone[HOST]));
    time_sides(t, budget_ns, (int64_t)work_ns, with_work);
    for (side s = 0; s < SIDES; s++)
        c->overlap[s] = fmin(fmax(1 - (with_work[s] - work_ns) / alone[s], 0), 1);
}

void measure_cell(gate *g, MPI_Comm comm, const bench_method *method, cell *c)
{
    trial t = {.gate = g, .roots = 1};
    if (collective_has_root(c->collective))
        t.roots = g->ranks < MOST_ROOTS ? g->ranks : MOST_ROOTS;
    for (side s = 0; s < SIDES; s++)
        t.entries[s] = find_entry_point(s, c->collective, method->form);

    /* The rest of the memory is left to the libraries, which may copy whole buffers. */
    if (gate_all(g, workload_create(&t.work, c, method->strided, comm, g->memory_share / 3))) {
        const int persistent = method->form == PERSISTENT ? t.roots : 0;
        for (int turn = 0; turn < persistent; turn++) {
            choose_root(&t, turn);
            for (side s = 0; s < SIDES; s++)
                call(&t.entries[s], &t.work.arguments, &t.requests[s][turn]);
        }
        gate_set_clocks(g);
        time_cell(&t, method, c);
        for (side s = 0; s < SIDES; s++)
            c->wrong[s] = !gate_all(g, !t.wrong[s]);
        for (int turn = 0; turn < persistent; turn++)
            for (side s = 0; s < SIDES; s++)
                t.entries[s].free(&t.requests[s][turn]);
    }
    workload_free(&t.work);
}
