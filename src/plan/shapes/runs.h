/* The ranks, cut again and again into `radix` runs that differ by at most one. From the shortest
 * runs upwards, every rank hears from one rank of each other part. */
#pragma once

#include "plan/shapes/ring.h"

typedef struct {
    int first, count;
} rank_run;

static inline int parts_of(rank_run whole, int radix)
{
    return whole.count < radix ? whole.count : radix;
}

/* The longer ones come first. */
static inline rank_run run_part(rank_run whole, int radix, int i)
{
    const int n = parts_of(whole, radix);
    ASSUME(n > 0);
    const int each = whole.count / n, odd = whole.count % n;
    return (rank_run){whole.first + i * each + (i < odd ? i : odd), each + (i < odd)};
}

static inline int part_with(rank_run whole, int radix, int rank)
{
    int i = parts_of(whole, radix) - 1;
    while (run_part(whole, radix, i).first > rank)
        i--;
    return i;
}

/* Those that hold one rank: from all ranks, down to runs[depth] with that one alone. */
typedef struct {
    rank_run runs[32];
    size_t depth;
} nested_runs;

static inline nested_runs nest_runs(int ranks, int rank, int radix)
{
    nested_runs n = {.runs = {{0, ranks}}};
    for (rank_run *r = n.runs; r->count > 1; r++, n.depth++)
        r[1] = run_part(*r, radix, part_with(*r, radix, rank));
    return n;
}

typedef struct {
    int source, sources_part;
    int targets[2], target_count;
} run_peers;

/* In the parts so far behind and ahead of this rank's. Ranks at like positions swap. The last of a
 * longer run has no like in a shorter one, so the ranks there take turns to serve it. */
static inline run_peers peers_at(rank_run whole, int rank, int radix, int distance)
{
    const int n = parts_of(whole, radix), me = part_with(whole, radix, rank);
    const int from = behind(me, distance, n), to = ahead(me, distance, n);
    const rank_run mine = run_part(whole, radix, me), source = run_part(whole, radix, from),
                   target = run_part(whole, radix, to);
    const int position = rank - mine.first;
    run_peers with = {source.first + (position < source.count ? position : me % source.count),
                      .sources_part = from};
    if (position < target.count)
        with.targets[with.target_count++] = target.first + position;
    if (target.count > mine.count && to % mine.count == position)
        with.targets[with.target_count++] = target.first + mine.count;
    return with;
}
