#include "bench/ranks/measure.h"

#include "bench/ranks/sample.h"

#include <math.h>

enum { FEWEST_SAMPLES = 4, MOST_SAMPLES = 4096, WARM_UP_SHARE = 5 };

typedef struct {
    sampler sampler;
    entry_point entries[SIDES];
    MPI_Request requests[SIDES][MOST_ROOTS];
    bool wrong[SIDES];
} trial;

static double sample_side(trial *t, side of, int turn, int64_t work_ns)
{
    sampler_choose_root(&t->sampler, turn);
    return take_sample(&t->sampler, &t->entries[of], &t->requests[of][turn], work_ns,
                       &t->wrong[of]);
}

/* Each side goes first equally often, and for every root. Both affect the time, so each pairing
 * has its own median. Returns the number of samples of a side. */
static int time_sides(trial *t, int64_t budget_ns, int64_t work_ns, double nanoseconds[SIDES])
{
    static double samples[SIDES][MOST_SAMPLES], scratch[MOST_SAMPLES];
    const int64_t end = t->sampler.clock + budget_ns;
    int count = 0;
    for (; count < FEWEST_SAMPLES || (count < MOST_SAMPLES && t->sampler.clock < end); count++) {
        const int turn = count % t->sampler.roots;
        const side first = (turn + count / t->sampler.roots) % 2 ? HOST : TUTTI;
        const side second = first == HOST ? TUTTI : HOST;
        samples[first][count] = sample_side(t, first, turn, work_ns);
        samples[second][count] = sample_side(t, second, turn, work_ns);
    }
    const int groups = count >= 6 * t->sampler.roots ? 2 * t->sampler.roots : 1;
    for (side s = 0; s < SIDES; s++)
        nanoseconds[s] = mean_of_medians(samples[s], (size_t)count, (size_t)groups, scratch);
    return count;
}

/* Takes page faults and lazy set-up out of the measurement. */
static void warm_up(trial *t, int64_t budget_ns)
{
    sample_side(t, TUTTI, 0, 0);
    const int64_t end = t->sampler.clock + budget_ns;
    for (int i = 0; i < t->sampler.roots || (i < MOST_SAMPLES && t->sampler.clock < end); i++)
        for (side s = 0; s < SIDES; s++)
            sample_side(t, s, i % t->sampler.roots, 0);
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
    trial t = {0};
    for (side s = 0; s < SIDES; s++)
        t.entries[s] = find_entry_point(s, c->collective, method->form);

    if (sampler_open(&t.sampler, g, c, method, comm)) {
        const int persistent = method->form == PERSISTENT ? t.sampler.roots : 0;
        for (int turn = 0; turn < persistent; turn++) {
            sampler_choose_root(&t.sampler, turn);
            for (side s = 0; s < SIDES; s++)
                call(&t.entries[s], &t.sampler.work.arguments, &t.requests[s][turn]);
        }
        gate_set_clocks(g);
        time_cell(&t, method, c);
        for (side s = 0; s < SIDES; s++)
            c->wrong[s] = !gate_all(g, !t.wrong[s]);
        for (int turn = 0; turn < persistent; turn++)
            for (side s = 0; s < SIDES; s++)
                t.entries[s].free(&t.requests[s][turn]);
    }
    workload_free(&t.sampler.work);
}
