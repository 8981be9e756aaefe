#include "mpi/watch/clock.h"

#include "mpi/host/agree.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TRIALS = 6, MOST_MEETINGS = 1 << 14 };
#define CALIBRATION 2e-3
/* Clocks are set about this often. Long after that, they are no better than their crystals. */
#define PERIOD 0.5
#define CRYSTAL_TOLERANCE 1e-4

/* Other threads may still read the setting before. */
static clock_setting settings_in_turn[2];
_Atomic(const clock_setting *) job_clock = settings_in_turn;
bool clocks_drift;

static bool any_is_threaded;
static _Atomic double last_set;
static uint64_t meetings, meetings_due = 1;

double monotonic_seconds(void)
{
    return 1e-9 * (double)monotonic_nanoseconds();
}

static void adopt(clock_setting c)
{
    clock_setting *const next = &settings_in_turn[job_clock == settings_in_turn];
    *next = c;
    job_clock = next;
}

/* Linux keeps time by the counter only if it is steady, and the same on all cores. */
static bool counter_is_sound(void)
{
    char source[32] = "";
    FILE *const file =
        fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    const bool known = file && fgets(source, sizeof source, file);
    if (file)
        fclose(file);
#if defined(__x86_64__)
    return known && !strcmp(source, "tsc\n");
#elif defined(__aarch64__)
    return known && !strcmp(source, "arch_sys_counter\n");
#else
    return false;
#endif
}

/* Another clock's time, and this one's ticks at about that moment. */
typedef struct {
    double seconds;
    uint64_t ticks, spread;
} reading;

/* The other clock is taken to have been read in the middle of the quickest trial. */
static reading read_beside(const clock_setting *c, double (*other)(int), int rank)
{
    reading best = {.spread = UINT64_MAX};
    for (int trial = 0; trial < TRIALS; trial++) {
        const uint64_t before = clock_ticks(c);
        const double seconds = other(rank);
        const uint64_t spread = clock_ticks(c) - before;
        if (spread < best.spread)
            best = (reading){seconds, before + spread / 2, spread};
    }
    return best;
}

static double ask_the_system(int rank)
{
    (void)rank;
    return monotonic_seconds();
}

void clock_start(void)
{
    clock_setting c = {counter_is_sound(), .seconds_per_tick = 1e-9};
    const reading first = read_beside(&c, ask_the_system, NOBODY);
    if (c.has_counter) {
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * CALIBRATION)}, NULL);
        const reading second = read_beside(&c, ask_the_system, NOBODY);
        c.seconds_per_tick =
            (second.seconds - first.seconds) / (double)(second.ticks - first.ticks);
    }
    c.ticks = clock_ticks(&c);
    adopt(c);
}

static double ask_the_time(int rank)
{
    double theirs;
    PMPI_Sendrecv(NULL, 0, MPI_BYTE, rank, JOB_TAG, &theirs, 1, MPI_DOUBLE, rank, JOB_TAG,
                  job.world, MPI_STATUS_IGNORE);
    return theirs;
}

static void tell_the_time(int rank)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        PMPI_Recv(NULL, 0, MPI_BYTE, rank, JOB_TAG, job.world, MPI_STATUS_IGNORE);
        const double now = clock_now();
        PMPI_Send(&now, 1, MPI_DOUBLE, rank, JOB_TAG, job.world);
    }
}

/* An error beyond what this reading and the last can have is drift, so it gives the rate too. */
static void follow(int rank, bool is_first_time)
{
    static uint64_t last_spread;
    clock_setting c = *job_clock;
    const reading told = read_beside(&c, ask_the_time, rank);
    const double error = fabs(clock_seconds_at(&c, told.ticks) - told.seconds) / c.seconds_per_tick;
    if (!is_first_time && error <= (double)told.spread)
        return;
    const double rate = (told.seconds - c.seconds) / (double)(told.ticks - c.ticks);
    if (!is_first_time && error > (double)(told.spread + last_spread) &&
        fabs(rate / c.seconds_per_tick - 1) < 0.1)
        c.seconds_per_tick = rate;
    last_spread = told.spread;
    adopt((clock_setting){c.has_counter, told.ticks, told.seconds, c.seconds_per_tick});
}

/* The time spreads along a binomial tree of the nodes' first ranks. */
static void set_first_ranks(bool is_first_time)
{
    int *const leaders = job_allocate((size_t)job.ranks, sizeof *leaders), nodes = 0, me = NOBODY;
    for (int rank = 0; rank < job.ranks; rank++)
        if (job.homes[rank].node == rank) {
            me = rank == job.rank ? nodes : me;
            leaders[nodes++] = rank;
        }
    for (int known = 1; me != NOBODY && known < nodes; known *= 2)
        if (me < known && me + known < nodes)
            tell_the_time(leaders[me + known]);
        else if (me >= known && me < 2 * known)
            follow(leaders[me - known], is_first_time);
    free(leaders);
    clocks_drift = nodes > 1;
}

static void set_all(bool is_first_time)
{
    set_first_ranks(is_first_time);
    const double fitting = (double)meetings * PERIOD / fmax(clock_now() - last_set, 1e-6);
    struct {
        clock_setting setting;
        uint64_t meetings_due;
    } mine = {*job_clock,
              (uint64_t)fmax(1, fmin(fitting, fmin(4 * (double)meetings, MOST_MEETINGS)))},
      *const all = job_allocate((size_t)job.ranks, sizeof mine);
    host.MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, job.world);
    adopt(all[job.homes[job.rank].node].setting);
    meetings = 0;
    meetings_due = all[0].meetings_due;
    last_set = clock_now();
    free(all);
}

void clocks_set(void)
{
    any_is_threaded = !all_say(!job.threaded, job.world);
    set_all(true);
}

/* Threads may meet on two communicators in any order. */
void clocks_note_meeting(bool is_on_world)
{
    if ((is_on_world || !any_is_threaded) && ++meetings == meetings_due)
        set_all(false);
}

double clock_doubt(double at)
{
    return CRYSTAL_TOLERANCE * fmax(at - last_set - 2 * PERIOD, 0);
}
