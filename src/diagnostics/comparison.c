#include "diagnostics/comparison.h"

#include <math.h>

enum { FEWEST_TURNS = 3, TURNS_IN_A_DOUBLING = 64, LONGEST_TURN = 32 };
/* A call that takes this much longer than ten like it has lost its processor. */
#define INTERRUPTION 200e-6
/* Timing the calls misses what they do to the caches, and which rank's gain shortens the run. */
#define UNSEEN_SHARE 0.25
/* Nor can it resolve a few nanoseconds, or see the libraries being loaded. */
#define UNSEEN_IN_A_CALL 20e-9
#define UNSEEN_AT_START 4e-3
#define MATTERS 0.01

/* Turns come in pairs, and grow, so that few calls give many turns and many calls find warm caches.
 */
compared_side side_for_call(uint64_t seed, uint64_t number)
{
    uint64_t length = 1;
    while (length < LONGEST_TURN && 2 * length * TURNS_IN_A_DOUBLING <= number)
        length *= 2;
    uint64_t x = (seed * 0x9e3779b97f4a7c15u + (number & -(2 * length))) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 29) * 0x94d049bb133111ebu;
    return (compared_side)((x >> 63) ^ (number / length & 1));
}

static void end_turn(cell_samples *s)
{
    side_samples *const own = &s->sides[s->turn.side];
    own->turns += s->turn.calls > 0;
    own->calls += s->turn.calls;
    own->seconds += s->turn.seconds;
    own->calls_squared += s->turn.calls * s->turn.calls;
    own->seconds_squared += s->turn.seconds * s->turn.seconds;
    own->products += s->turn.calls * s->turn.seconds;
    s->turn.calls = s->turn.seconds = 0;
}

void samples_add(cell_samples *s, compared_side which, double seconds)
{
    side_samples *const own = &s->sides[which];
    s->calls++;
    s->seconds += seconds;
    if (which != s->turn.side)
        end_turn(s);
    s->turn.side = which;
    if (!own->is_warm) { /* what a first call sets up is paid once, however many follow */
        own->is_warm = true;
        return;
    }
    s->turn.calls++;
    s->turn.seconds +=
        own->calls > 0 ? fmin(seconds, INTERRUPTION + 10 * own->seconds / own->calls) : seconds;
}

/* Student's factor, to within a few percent, times the standard error of a ratio of sums. */
static double margin_of_mean(const side_samples *s)
{
    const double mean = s->seconds / s->calls, freedom = s->turns - 1;
    const double scatter =
        s->seconds_squared - 2 * mean * s->products + mean * mean * s->calls_squared;
    return (2 + 2 / freedom + 5 / (freedom * freedom)) *
           sqrt(fmax(scatter, 0) * s->turns / freedom) / s->calls;
}

projection projection_of(const cell_samples *s)
{
    cell_samples all = *s;
    end_turn(&all);
    const side_samples *const tutti = &all.sides[SIDE_TUTTI], *const host = &all.sides[SIDE_HOST];
    if (tutti->turns < FEWEST_TURNS || host->turns < FEWEST_TURNS)
        return (projection){.scarce_calls = s->calls, .scarce_seconds = s->seconds};
    return (projection){
        s->calls,
        {s->calls * tutti->seconds / tutti->calls, s->calls * host->seconds / host->calls},
        .margin = s->calls * hypot(margin_of_mean(tutti), margin_of_mean(host))};
}

verdict verdict_of(const comparison *c, int ranks, double run_seconds, double collective_seconds)
{
    projection all = {0};
    double variance = 0, differences = 0;
    for (collective which = 0; which < COLLECTIVES; which++)
        for (const projection *e = c->cells[which]; e < c->cells[which] + SIZE_RANGES; e++) {
            all.calls += e->calls;
            all.seconds[SIDE_TUTTI] += e->seconds[SIDE_TUTTI];
            all.seconds[SIDE_HOST] += e->seconds[SIDE_HOST];
            all.scarce_calls += e->scarce_calls;
            all.scarce_seconds += e->scarce_seconds;
            variance += e->margin * e->margin;
            differences += fabs(e->seconds[SIDE_HOST] - e->seconds[SIDE_TUTTI]);
        }
    verdict v = {
        .host_run = run_seconds, .compared_calls = all.calls, .scarce_calls = all.scarce_calls};
    if (all.calls > 0) {
        const double gained = (all.seconds[SIDE_HOST] - all.seconds[SIDE_TUTTI]) / ranks;
        v.saved = gained - c->set_up_seconds / ranks;
        const double unseen = UNSEEN_SHARE * differences + UNSEEN_IN_A_CALL * all.calls +
                              all.scarce_seconds + c->turnless_seconds;
        v.uncertainty = (sqrt(variance) + unseen) / ranks + UNSEEN_AT_START;
        v.host_run += gained / 2; /* half of the calls were the host's already */
    }
    const double most_at_stake = fmax(collective_seconds, all.seconds[SIDE_HOST]) / ranks;
    if (all.calls + all.scarce_calls == 0)
        v.finding = NOTHING_COMPARED;
    else if (most_at_stake < MATTERS * run_seconds)
        v.finding = TOO_SMALL;
    else if (fabs(v.saved) > v.uncertainty)
        v.finding = v.saved > 0 ? FASTER : SLOWER;
    else
        v.finding = all.scarce_seconds >= all.seconds[SIDE_TUTTI] ? TOO_FEW : NO_DIFFERENCE;
    return v;
}
