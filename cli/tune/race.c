#include "tune/race.h"

#include "select/predict.h"
#include "select/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_VISITS = 4 };
#define WORTH_A_RULE 0.97
#define OUT_OF_REACH 1.1
/* One call of this many seconds says enough, if it is this many times too slow. */
#define LONG_CALL 0.02
#define HOPELESS 1.5

/* Pieces that are no shorter than the data cut nothing. */
static method in_effect(method how, size_t bytes)
{
    if (how.value[PARAMETER_SEGMENT] >= bytes)
        how.value[PARAMETER_SEGMENT] = 0;
    if (how.value[PARAMETER_SLICE] >= bytes)
        how.value[PARAMETER_SLICE] = 0;
    return how;
}

static void enter(race *r, preference w)
{
    const method new = in_effect(w.method, r->bytes);
    for (size_t i = 0; w.kind == PREFERENCE_METHOD && i < r->count; i++) {
        const method old = in_effect(r->entrants[i].preference.method, r->bytes);
        if (methods_equal(&old, &new))
            return;
    }
    if (r->count < MOST_ENTRANTS)
        r->entrants[r->count++].preference = w;
}

/* Each algorithm runs with the cost model's parameters and, in case the model is wrong, its own. */
race *race_create(collective which, size_t bytes, const problem *ranks, const link_model *link)
{
    race *const r = calloc(1, sizeof *r);
    if (!r)
        return NULL;
    r->collective = which;
    r->bytes = bytes;
    problem x = *ranks;
    x.collective = which;
    x.unit = collective_reduces(which) ? sizeof(double) : 1;
    x.commutes = true;
    x.bytes = problem_bytes(which, bytes, x.ranks);
    enter(r, (preference){.kind = PREFERENCE_AUTO});
    enter(r, (preference){.kind = PREFERENCE_HOST});
    if (!x.placement)
        enter(r, (preference){.kind = PREFERENCE_NODE});
    candidate ranked[MOST_CANDIDATES];
    for (size_t i = 0, in_memory = rank_shm_candidates(&x, ranked); i < in_memory; i++)
        if (bytes >= ranked[i].method.value[PARAMETER_THRESHOLD])
            enter(r, (preference){PREFERENCE_METHOD, ranked[i].method});
    const size_t count = rank_candidates(&x, link, ranked);
    for (size_t i = 0; i < count; i++)
        enter(r, (preference){PREFERENCE_METHOD, ranked[i].method});
    for (size_t i = 0; i < count; i++)
        enter(r, (preference){PREFERENCE_METHOD, method_of(ranked[i].method.algorithm)});
    return r;
}

static int compare_floats(const void *left, const void *right)
{
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* The number of values below the true median is binomial, with a deviation of sqrt(n) / 2. */
static ratio spread_of(float *values, int n)
{
    qsort(values, (size_t)n, sizeof *values, compare_floats);
    const int outside = (int)fmax(n / 2.0 - sqrt(n), 0);
    return (ratio){values[outside], (values[(n - 1) / 2] + values[n / 2]) / 2,
                   values[n - 1 - outside]};
}

ratio compare_entrants(const entrant *a, const entrant *b)
{
    float ratios[MOST_ROUNDS];
    const int n = a->rounds < b->rounds ? a->rounds : b->rounds;
    for (int i = 0; i < n; i++)
        ratios[i] = a->seconds[i] / b->seconds[i];
    const ratio found = n ? spread_of(ratios, n) : (ratio){0, INFINITY, INFINITY};
    return n >= FEWEST_ROUNDS ? found : (ratio){0, found.median, INFINITY};
}

double median_seconds(const entrant *e)
{
    float seconds[MOST_ROUNDS];
    return e->rounds ? spread_of(memcpy(seconds, e->seconds, sizeof seconds), e->rounds).median : 0;
}

const entrant *race_leader(const race *r)
{
    const entrant *leader = NULL;
    for (const entrant *e = r->entrants; e < r->entrants + r->count; e++)
        if (!e->out && (!leader || compare_entrants(e, leader).median < 1))
            leader = e;
    return leader;
}

/* The first always stays, since every verdict is against it. */
void race_thin_out(race *r)
{
    const entrant *const leader = race_leader(r);
    const bool long_calls = median_seconds(leader) >= LONG_CALL;
    for (entrant *e = r->entrants + 1; e < r->entrants + r->count; e++) {
        if (e->out || e == leader)
            continue;
        const ratio behind = compare_entrants(e, leader);
        if (long_calls)
            e->out = behind.median > HOPELESS || behind.low > OUT_OF_REACH;
        else if (r->rounds >= 2 * FEWEST_ROUNDS) /* one visit may meet one of the machine's moods */
            e->out = behind.low > (r->visits < FEWEST_VISITS ? HOPELESS : OUT_OF_REACH);
    }
}

bool race_is_open(const race *r)
{
    size_t running = 0;
    for (size_t i = 0; i < r->count; i++)
        running += !r->entrants[i].out;
    return running > 1 && r->rounds < MOST_ROUNDS;
}

bool beats_first(const race *r, const entrant *e)
{
    return compare_entrants(e, r->entrants).high < WORTH_A_RULE;
}
