#include "plan/shapes/broadcast_schedule.h"

#include "plan/shapes/ring.h"

/* Of the segments of one phase, the root sends segment k over skip k. Each other rank gets one of
 * them in that same phase, its *base* segment, and the rest in the next. */
typedef uint32_t segment_set;

static segment_set only(int segment)
{
    return (segment_set)1 << segment;
}

/* The base segments of the ranks from `low` to `high`, which lie below skip[level]. Past each skip
 * the pattern of the ranks from 1 on repeats. */
static segment_set bases_below(const broadcast_schedule *s, int level, int low, int high)
{
    low = low < 1 ? 1 : low;
    if (low > high)
        return 0;
    if (low == 1 && high == s->skip[level] - 1)
        return only(level) - 1;
    const int skip = s->skip[level - 1];
    return bases_below(s, level - 1, low, high < skip ? high : skip - 1) |
           (low <= skip && skip <= high ? only(level - 1) : 0) |
           bases_below(s, level - 1, low - skip, high - skip);
}

/* The same for the ranks that are `nearest` to `furthest` behind this one. */
static segment_set bases_behind(const broadcast_schedule *s, int rank, int nearest, int furthest)
{
    const int low = behind(rank, furthest, s->ranks), high = behind(rank, nearest, s->ranks);
    if (low <= high)
        return bases_below(s, s->skips, low, high);
    return bases_below(s, s->skips, low, s->ranks - 1) | bases_below(s, s->skips, 1, high);
}

static int highest(segment_set set)
{
    return (int)log_2(set);
}

/* Over each skip, a rank takes the highest segment that it lacks and that its source has by then.
 * Fills `receives` up to the skip `last`. */
static void list_receives(const broadcast_schedule *s, int rank, int last, int8_t *receives)
{
    const segment_set base = bases_below(s, s->skips, rank, rank);
    segment_set missing = (only(s->skips) - 1) & ~base;
    for (int k = 0, reach = 0; k <= last; k++) {
        if (s->skip[k] <= rank && rank < s->skip[k + 1]) {
            receives[k] = (int8_t)highest(base);
        } else {
            segment_set offered = missing;
            if (k + 1 < s->skips)
                offered &= bases_behind(s, rank, s->skip[k], s->skip[k + 1] - 1);
            if (!offered)
                offered = missing & bases_behind(s, rank, s->skip[k + 1], reach + s->skip[k]);
            missing &= ~only(highest(offered));
            receives[k] = (int8_t)(highest(offered) - s->skips);
        }
        reach += k + 1 < s->skips ? s->skip[k] : 0;
    }
}

/* An algorithm asks again for each of its rounds. */
const broadcast_schedule *broadcast_schedule_of(int ranks, int rank)
{
    static _Thread_local broadcast_schedule latest;
    broadcast_schedule *const s = &latest;
    if (s->ranks == ranks && s->rank == rank)
        return s;
    *s = (broadcast_schedule){ranks, rank, .skips = highest((segment_set)ranks - 1) + 1};
    for (int k = s->skips, skip = ranks; k >= 0; k--, skip -= skip / 2)
        s->skip[k] = skip;
    list_receives(s, rank, s->skips - 1, s->receives);
    for (int k = 0; k < s->skips; k++) {
        int8_t theirs[MOST_SKIPS];
        list_receives(s, ahead(rank, s->skip[k], ranks), k, theirs);
        s->sends[k] = theirs[k];
    }
    return s;
}

/* The first phase begins late, so that the last segment begins one. In that phase it stands for all
 * that would follow it. */
broadcast_round broadcast_round_at(const broadcast_schedule *s, size_t segments, size_t round)
{
    const size_t skips = (size_t)s->skips, late = (skips - (segments - 1) % skips) % skips;
    const size_t k = (round + late) % skips;
    const ptrdiff_t first = (ptrdiff_t)round - (ptrdiff_t)k;
    const ptrdiff_t received = first + s->receives[k], sent = first + s->sends[k];
    const int target = ahead(s->rank, s->skip[k], s->ranks);
    return (broadcast_round){
        behind(s->rank, s->skip[k], s->ranks), target,
        received < 0 || !s->rank ? NO_SEGMENT : smaller((size_t)received, segments - 1),
        sent < 0 || !target ? NO_SEGMENT : smaller((size_t)sent, segments - 1)};
}
