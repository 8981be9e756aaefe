#include "select/trials.h"

#include "select/defaults.h"

#include <stdlib.h>
#include <string.h>

/* A ballot costs about as much as the shortest meeting. */
enum { MEETINGS_PER_BALLOT = 128, MOST_IDLE_BALLOTS = 5 };
/* In calls. A rest is also so many times as long as the trial before it has lost. */
enum { SHORTEST_REST = 100, REST_AFTER_ROUND = 4096, REST_PER_LOSS = 256 };
enum { FEWEST_TURNS = 2 * TIMES_EACH, MOST_TURNS = 256 };

/* A shorter broadcast or scatter overlaps the next, and only its root need make it. */
#define LONGEST_EAGER (64 * KiB)

/* A challenger is the model's choice of some place, on a link so many eighths as fast. */
static const struct {
    size_t place;
    uint64_t eighths;
} challengers[] = {{1, 8}, {0, 64}, {0, 1}, {2, 8}, {3, 8}, {0, 8}};

trial_kind trial_kind_of(collective which, size_t bytes)
{
    const bool takes_part =
        which == BARRIER ||
        (!collective_reduces(which) && !traits_of(which)->uneven && !is_neighborhood(which) &&
         bytes > (collective_has_root(which) ? LONGEST_EAGER : 0));
    if (!takes_part)
        return 0;
    const size_t rounded = size_class(bytes), bits = log_2(rounded);
    const size_t size = bits << 2 | ((rounded << 2 >> bits) & 3);
    return (trial_kind)((size + 1) * COLLECTIVES + which);
}

static const trial_record *record_of(const trials *t, trial_kind kind)
{
    for (size_t i = 0; kind && i < KINDS; i++)
        if (t->records[i].kind == kind)
            return &t->records[i];
    return NULL;
}

/* False if it is the champion, or far behind in the model. Hosts let some ranks of an alltoall be
 * in place, so its blocks must travel whole. */
__attribute__((noinline)) static bool find_challenger(trials *t, problem x,
                                                      const link_model *preference)
{
    const trial_record *const r = t->on_trial;
    x.in_place = false;
    const method champion = r->champion.algorithm ? r->champion : default_method(&x, preference);
    const size_t turn = r->trials % LENGTH(challengers), place = challengers[turn].place;
    outline o = outline_of(&x, preference);
    o.link.bandwidth = larger(o.link.bandwidth / 8, 1) * challengers[turn].eighths;
    candidate ranked[MOST_CANDIDATES];
    if (place >= rank_candidates_for(&x, &o, ranked) || ranked[place].time >= 2 * ranked[0].time)
        return false;
    t->challenger = ranked[place].method;
    return !methods_equal(&t->challenger, &champion) &&
           t->challenger.algorithm != &ALLTOALL_interleaved;
}

/* The Thue-Morse sequence, which falls into step with no loop of a program's. */
static bool is_challengers_turn(const trials *t)
{
    return __builtin_parity(t->turn);
}

static bool is_in_trial(trials *t, const problem *x, const link_model *preference)
{
    if (t->turn >= t->on_trial->turns)
        return false;
    if (!t->challenger.algorithm && !find_challenger(t, *x, preference)) {
        t->turn = t->on_trial->turns;
        t->timed[0] = t->timed[1] = TIMES_EACH; /* as zeros */
        return false;
    }
    return true;
}

bool trials_choose(trials *t, const problem *x, const link_model *preference, method *how)
{
    const trial_record *const r = record_of(t, trial_kind_of(x->collective, x->bytes));
    if (!r)
        return false;
    const bool is_timed = r == t->on_trial && is_in_trial(t, x, preference);
    const method *const taken = is_timed && is_challengers_turn(t) ? &t->challenger : &r->champion;
    if (taken->algorithm)
        *how = algorithm_applies(taken->algorithm, x) ? *taken : method_of(&ALLTOALL_in_place);
    return is_timed;
}

void trials_note_time(trials *t, uint64_t nanoseconds)
{
    const bool side = is_challengers_turn(t);
    if (t->timed[side] < TIMES_EACH)
        t->nanoseconds[side][t->timed[side]++] = (int64_t)nanoseconds;
}

static size_t tally_place(trial_kind kind)
{
    return hash_bits(kind, KIND_BITS);
}

bool trials_note_call(trials *t, collective which, size_t bytes, trial_kind kind)
{
    /* Of two kinds that share a place, the more frequent keeps it. */
    const size_t place = tally_place(kind);
    if (kind && !t->tallies[place].calls)
        t->tallies[place].kind = kind;
    if (kind)
        t->tallies[place].calls += t->tallies[place].kind == kind ? 1 : UINT64_MAX;
    if (kind && t->on_trial && t->on_trial->kind % COLLECTIVES == which &&
        t->turn < t->on_trial->turns)
        t->turn++;
    const bool is_meeting =
        which == BARRIER ||
        (bytes && (which == ALLREDUCE || which == ALLGATHER || which == ALLTOALL));
    return is_meeting && ++t->meetings >= (uint64_t)MEETINGS_PER_BALLOT << t->idle_ballots;
}

trial_ballot trials_cast(const trials *t)
{
    trial_ballot mine = {.missing_turns = t->on_trial ? t->on_trial->turns - t->turn : 0,
                         .missing_times = (int64_t)(FEWEST_TURNS - t->timed[0] - t->timed[1])};
    memcpy(mine.nanoseconds, t->nanoseconds, sizeof mine.nanoseconds);
    for (size_t i = 0; i < KINDS; i++) {
        const trial_record *const r = record_of(t, t->tallies[i].kind);
        const uint64_t calls = t->tallies[i].calls;
        if (calls >= (r ? r->rest : SHORTEST_REST))
            mine.wish = (int64_t)larger((size_t)mine.wish, calls << 16 | t->tallies[i].kind);
    }
    return mine;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Times include waits for late ranks, so a challenger must win clearly and in most calls. */
static void judge(trials *t, trial_ballot greatest)
{
    trial_record *const r = t->on_trial;
    int64_t *const champion = greatest.nanoseconds[0], *const challenger = greatest.nanoseconds[1];
    qsort(champion, TIMES_EACH, sizeof *champion, compare_times);
    qsort(challenger, TIMES_EACH, sizeof *challenger, compare_times);
    const uint64_t usual = (uint64_t)champion[TIMES_EACH / 2],
                   tried = (uint64_t)challenger[TIMES_EACH / 2];
    if (10 * tried < 9 * usual && challenger[3 * TIMES_EACH / 4] < champion[TIMES_EACH / 4])
        r->champion = t->challenger;
    const uint64_t loss = TIMES_EACH * (larger(tried, usual) - usual);
    r->rest = larger(REST_PER_LOSS * loss / larger(usual, 1),
                     ++r->trials % LENGTH(challengers) ? SHORTEST_REST : REST_AFTER_ROUND);
}

static void open_trial(trials *t, trial_kind kind)
{
    if (!(t->on_trial = (trial_record *)record_of(t, kind))) {
        t->on_trial = &t->records[t->oldest++ % KINDS];
        *t->on_trial = (trial_record){kind, .turns = FEWEST_TURNS, .rest = SHORTEST_REST};
    }
    t->turn = 0;
    t->timed[0] = t->timed[1] = 0;
    t->challenger.algorithm = NULL;
    memset(t->nanoseconds, 0, sizeof t->nanoseconds);
    t->tallies[tally_place(kind)].calls = 0;
}

bool trials_count(trials *t, const trial_ballot *greatest)
{
    trial_record *const old = t->on_trial;
    const trial_kind wished = (trial_kind)greatest->wish;
    t->meetings = 0;
    if (old && greatest->missing_turns && t->idle_ballots < MOST_IDLE_BALLOTS) {
        t->idle_ballots++;
        return false;
    }
    if (old && !greatest->missing_times)
        judge(t, *greatest);
    else if (old && old->turns < MOST_TURNS) /* other sizes have taken its turns */
        old->turns *= 2;
    else if (old)
        old->rest = REST_AFTER_ROUND;
    t->on_trial = NULL;
    /* The wish was cast before the trial had set its kind's rest. */
    if (wished && !(old && old->kind == wished && old->rest > (uint64_t)greatest->wish >> 16))
        open_trial(t, wished);
    t->idle_ballots = old || wished ? 0 : (unsigned)smaller(t->idle_ballots + 1, MOST_IDLE_BALLOTS);
    return old || t->on_trial;
}
