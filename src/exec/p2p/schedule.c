#include "exec/p2p/schedule.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CACHED = 32, CACHE_BYTES = 256 << 10 };

static void schedule_free(schedule *s)
{
    if (!s)
        return;
    plan_free(&s->plan);
    free(s->round_ends);
    free(s->starts);
    free(s->script);
    free(s);
}

void schedule_release(schedule_cache *cache, schedule *s)
{
    if (--s->users)
        return;
    if (cache->spare || plan_footprint(&s->plan) > CACHE_BYTES)
        schedule_free(s);
    else
        cache->spare = s;
}

void schedule_cache_free(schedule_cache *cache)
{
    for (schedule *s = LIST_FIRST(&cache->recent), *next; s; s = next) {
        next = LIST_NEXT(s, link);
        schedule_free(s);
    }
    schedule_free(cache->spare);
}

static size_t start_count(const problem *x)
{
    return (size_t)(collective_reduces(x->collective) ? x->ranks : peers_of(x)) + 1;
}

static bool starts_equal(const problem *x, const size_t *a, const size_t *b)
{
    return a && b ? !memcmp(a, b, start_count(x) * sizeof *a) : a == b;
}

static bool keep_starts(schedule *s)
{
    problem *const x = &s->problem;
    const size_t count = start_count(x), bytes = count * sizeof *s->starts;
    if ((x->in_starts || x->out_starts) && !RESERVE(s->starts, s->start_room, 2 * count))
        return false;
    x->in_starts = x->in_starts ? memcpy(s->starts, x->in_starts, bytes) : NULL;
    x->out_starts = x->out_starts ? memcpy(s->starts + count, x->out_starts, bytes) : NULL;
    return true;
}

/* A cache serves one rank of one communicator, which settles the rest of the problem. */
static bool serves(const schedule *s, const problem *x, const method *how)
{
    const problem *const y = &s->problem;
    return s->method.algorithm == how->algorithm && x->bytes == y->bytes && x->root == y->root &&
           x->collective == y->collective && x->remote_bytes == y->remote_bytes &&
           x->own_bytes == y->own_bytes && x->unit == y->unit && x->commutes == y->commutes &&
           x->in_place == y->in_place && x->placement == y->placement &&
           x->shares_memory == y->shares_memory && x->sends_empty == y->sends_empty &&
           !memcmp(s->method.value, how->value, sizeof how->value) &&
           starts_equal(x, x->in_starts, y->in_starts) &&
           starts_equal(x, x->out_starts, y->out_starts);
}

static schedule *look_up(schedule_cache *cache, const problem *x, const method *how)
{
    schedule *s = LIST_FIRST(&cache->recent);
    while (s && !serves(s, x, how))
        s = LIST_NEXT(s, link);
    if (!s)
        return NULL;
    LIST_REMOVE(s, link);
    LIST_INSERT_HEAD(&cache->recent, s, link);
    s->users++;
    return s;
}

static void remember(schedule_cache *cache, schedule *s)
{
    s->footprint =
        sizeof *s + plan_footprint(&s->plan) + (s->round_room + s->start_room) * sizeof(size_t);
    if (s->footprint > CACHE_BYTES)
        return;
    s->users++;
    LIST_INSERT_HEAD(&cache->recent, s, link);
    size_t count = 0, bytes = 0;
    for (schedule *next; s; s = next) {
        next = LIST_NEXT(s, link);
        bytes += s->footprint;
        if (++count > MOST_CACHED || bytes > CACHE_BYTES) {
            LIST_REMOVE(s, link);
            schedule_release(cache, s);
        }
    }
}

static bool note_round(schedule *s)
{
    if (s->plan.end == (s->round_count ? s->round_ends[s->round_count - 1] : 0))
        return true;
    if (!RESERVE(s->round_ends, s->round_room, s->round_count + 1))
        return false;
    s->round_ends[s->round_count++] = s->plan.end;
    return true;
}

/* Judges by the first few rounds, so that little is built in vain. */
static size_t likely_steps(const plan *p)
{
    return larger(p->rounds, p->rounds_built < 4 ? p->end : p->end * p->rounds / p->rounds_built);
}

static bool build(schedule *s, size_t most_steps)
{
    plan_clear(&s->plan);
    s->round_count = 0;
    do {
        s->whole = !plan_next_round(&s->plan, &s->problem, &s->method);
        if (s->plan.failed || !note_round(s))
            return false;
    } while (!s->whole && likely_steps(&s->plan) <= most_steps);
    return true;
}

#define SLOW_LINK UINT64_C(1000000000)

/* The answers cost processor time. Data that goes straight to its place always gains, since it also
 * collides less, and so does a pipeline of some length. Where only pairs know a size, a block that
 * nobody expects must not hold its sender. */
bool plan_is_paced(const problem *x)
{
    const placement *const where = x->placement;
    if (!where || !where->shared_processors || only_pairs_know_sizes(x->collective))
        return false;
    if (x->collective == ALLTOALL || x->collective == GATHER)
        return block_is_paced(x, x->bytes);
    if (collective_has_root(x->collective))
        return block_is_paced(x, x->bytes / 2);
    return x->bytes >= 512 * KiB && where->bandwidth && where->bandwidth <= SLOW_LINK;
}

schedule *schedule_acquire(schedule_cache *cache, const problem *x, const method *how,
                           size_t most_steps)
{
    const bool has_key = !is_neighborhood(x->collective);
    schedule *s = has_key ? look_up(cache, x, how) : NULL;
    if (s)
        return s;
    s = cache->spare ? cache->spare : calloc(1, sizeof *s);
    if (!s)
        return NULL;
    cache->spare = NULL;
    free(s->script);
    s->script = NULL;
    s->blocking_calls = 0;
    s->problem = *x;
    s->method = *how;
    s->users = 1;
    if (!build(s, most_steps)) {
        schedule_free(s);
        return NULL;
    }
    if (has_key && s->whole && keep_starts(s))
        remember(cache, s);
    return s;
}
