#include "bench/ranks/gate.h"

#include "bench/ranks/calls.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    NODE_NOTICE_NS = 1500, /* for the ranks of a node to see the gate open */
    NOTICE_PER_RANK_NS = 20,
    SPINS_BEFORE_YIELD = 1 << 20,
    YIELDS_BETWEEN_POLLS = 1 << 10,
    TRIALS = 9,
};

/* Each rank posts its arrival in its own line. The leader answers in the first. */
struct gate_line {
    _Alignas(2 * CACHE_LINE) atomic_uint passes;
    passage news;
};

int64_t gate_now(const gate *g)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec + g->clock_offset;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t largest(const gate *g, int64_t own, MPI_Comm among)
{
    int64_t all;
    g->allreduce(&own, &all, 1, MPI_INT64_T, MPI_MAX, among);
    return all;
}

bool gate_all(const gate *g, bool own)
{
    return !largest(g, !own, MPI_COMM_WORLD);
}

static double measure_clock_cost(const gate *g)
{
    enum { READINGS = 100 };
    int64_t best = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int64_t began = gate_now(g);
        for (int i = 1; i < READINGS; i++)
            gate_now(g);
        best = -later(-best, began - gate_now(g));
    }
    return (double)-largest(g, -best, MPI_COMM_WORLD) / READINGS;
}

/* Nodes may be containers that share one machine's processors and memory. */
static MPI_Comm split_by_machine(void)
{
    char boot_id[8] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "r");
    if (file && !fgets(boot_id, sizeof boot_id, file))
        *boot_id = '\0';
    if (file)
        fclose(file);
    MPI_Comm machine;
    MPI_Comm_split(MPI_COMM_WORLD, (int)strtol(boot_id, NULL, 16), 0, &machine);
    return machine;
}

static void survey_nodes(gate *g)
{
    MPI_Comm machine = split_by_machine();
    int neighbours;
    MPI_Comm_size(machine, &neighbours);
    cpu_set_t own, all;
    CPU_ZERO(&own);
    const bool known = sched_getaffinity(0, sizeof own, &own) == 0;
    g->allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, machine);
    MPI_Comm_free(&machine);
    g->crowded = !gate_all(g, !known || neighbours <= CPU_COUNT(&all));
    const int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    g->memory_share = (size_t)-largest(g, -memory / neighbours, MPI_COMM_WORLD);
    const int leads = g->node_rank == 0;
    g->allreduce(&leads, &g->nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

void gate_open(gate *g)
{
    *g = (gate){.allreduce = HOST_FUNCTION(MPI_Allreduce)};
    MPI_Comm_rank(MPI_COMM_WORLD, &g->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &g->ranks);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &g->node);
    MPI_Comm_rank(g->node, &g->node_rank);
    MPI_Comm_size(g->node, &g->node_ranks);
    MPI_Comm_split(MPI_COMM_WORLD, g->node_rank ? MPI_UNDEFINED : 0, 0, &g->leaders);
    survey_nodes(g);
    g->clock_cost = measure_clock_cost(g);

    /* A spare line leaves room to align them. */
    MPI_Aint bytes = g->node_rank ? 0 : (g->node_ranks + 1) * (MPI_Aint)sizeof(gate_line);
    char *memory;
    int unit;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, g->node, &memory, &g->window);
    MPI_Win_shared_query(g->window, 0, &bytes, &unit, &memory);
    g->lines = (gate_line *)(memory + -(uintptr_t)memory % sizeof(gate_line));
    atomic_store(&g->lines[g->node_rank].passes, 0);
    gate_set_clocks(g);
}

void gate_close(gate *g)
{
    MPI_Win_free(&g->window);
    if (g->leaders != MPI_COMM_NULL)
        MPI_Comm_free(&g->leaders);
    MPI_Comm_free(&g->node);
}

/* Rank 0 is taken to have read its clock in the middle of the quickest round trip. */
static int64_t ask_for_offset(const gate *g)
{
    int64_t quickest = INT64_MAX, offset = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t theirs;
        const int64_t asked = gate_now(g);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, g->leaders);
        MPI_Recv(&theirs, 1, MPI_INT64_T, 0, 0, g->leaders, MPI_STATUS_IGNORE);
        const int64_t trip = gate_now(g) - asked;
        if (trip < quickest) {
            quickest = trip;
            offset = theirs - (asked + trip / 2);
        }
    }
    return g->clock_offset + offset;
}

static void tell_the_time(const gate *g)
{
    for (int node = 1; node < g->nodes; node++)
        for (int trial = 0; trial < TRIALS; trial++) {
            MPI_Recv(NULL, 0, MPI_BYTE, node, 0, g->leaders, MPI_STATUS_IGNORE);
            const int64_t now = gate_now(g);
            MPI_Send(&now, 1, MPI_INT64_T, node, 0, g->leaders);
        }
}

/* How long after the last leader's arrival the last one hears of it, at best. */
static int64_t measure_spread(const gate *g)
{
    int64_t best = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int64_t arrived = largest(g, gate_now(g), g->leaders);
        best = -later(-best, arrived - largest(g, gate_now(g), g->leaders));
    }
    return later(best, 0);
}

void gate_set_clocks(gate *g)
{
    int64_t notice = g->crowded ? 0 : NODE_NOTICE_NS + NOTICE_PER_RANK_NS * g->node_ranks;
    if (g->nodes > 1 && g->node_rank == 0) {
        if (g->rank == 0)
            tell_the_time(g);
        else
            g->clock_offset = ask_for_offset(g);
        notice += 3 * measure_spread(g);
    }
    g->clock_offset = largest(g, g->node_rank ? INT64_MIN : g->clock_offset, g->node);
    g->notice = largest(g, notice, MPI_COMM_WORLD);
}

static const passage *await(const gate *g, const gate_line *line)
{
    for (size_t spins = g->crowded ? SPINS_BEFORE_YIELD : 0;
         atomic_load_explicit(&line->passes, memory_order_acquire) != g->passes; spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            continue;
        sched_yield();
        int arrived; /* a peer's call may be waiting for this rank's MPI to make progress */
        if ((spins + 1) % YIELDS_BETWEEN_POLLS == 0)
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, g->node, &arrived, MPI_STATUS_IGNORE);
    }
    return &line->news;
}

static passage gather_arrivals(const gate *g, interval own)
{
    int64_t latest[] = {-own.began, own.ended, 0};
    for (int r = 1; r < g->node_ranks; r++) {
        const interval theirs = await(g, &g->lines[r])->whole;
        latest[0] = later(latest[0], -theirs.began);
        latest[1] = later(latest[1], theirs.ended);
    }
    latest[2] = gate_now(g);
    if (g->nodes > 1)
        g->allreduce(MPI_IN_PLACE, latest, LENGTH(latest), MPI_INT64_T, MPI_MAX, g->leaders);
    return (passage){{-latest[0], latest[1]}, latest[2] + g->notice};
}

passage gate_pass(gate *g, interval own)
{
    gate_line *line = &g->lines[g->node_rank];
    g->passes++;
    line->news = g->node_rank ? (passage){.whole = own} : gather_arrivals(g, own);
    atomic_store_explicit(&line->passes, g->passes, memory_order_release);
    return *await(g, &g->lines[0]);
}

link_facts gate_link(const gate *g)
{
    link_facts all = machine_link()->facts, *const each = calloc((size_t)g->ranks, sizeof *each);
    if (gate_all(g, each) && each) {
        MPI_Allgather(&all, sizeof all, MPI_BYTE, each, sizeof all, MPI_BYTE, MPI_COMM_WORLD);
        for (int rank = 0; rank < g->ranks; rank++)
            all = link_facts_join(all, each[rank]);
    }
    free(each);
    return all;
}
