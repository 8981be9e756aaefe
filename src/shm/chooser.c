#include "shm/chooser.h"

#include "shm/streaming.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PROBES = 8, CHALLENGER_CALLS = 4, CALLS_BETWEEN_CHALLENGERS = 3 };

/* A rest is at least this many times as long as the contest before it has lost. */
enum { REST_PER_LOSS = 256, SHORTEST_REST_BITS = 7, LONGEST_REST_BITS = 16 };
/* Beyond so many calls' worth, a loss is taken for an interruption. */
enum { MOST_LOST = 4 };

/* Below this, a call's data stays in its cores' own caches. A way's first call then mostly shows
 * that its buffers have left them, and a channel takes FIRST_CALLS to make and touch those. And a
 * single copy takes the sender's lines away, which costs the program a fifth of the call's time
 * when it next writes them. */
#define WARM_BYTES (256 * KiB)
enum { FIRST_CALLS = 12 };

typedef enum { LENDING, PULLING, SHORTER_FRAGMENTS, LONGER_FRAGMENTS, CHALLENGERS } challenger;

typedef union {
    advice advice;
    uint32_t word;
} advice_word;
_Static_assert(sizeof(advice) == sizeof(uint32_t), "advice is read in one piece");

static advice advice_of(const contest *c)
{
    return (advice_word){.word = atomic_load_explicit(&c->advice, memory_order_relaxed)}.advice;
}

static void advise(contest *c, way champion, way timed, unsigned rest_bits)
{
    const advice_word next = {{champion, timed, (uint8_t)rest_bits, true}};
    if (next.word != atomic_load_explicit(&c->advice, memory_order_relaxed))
        atomic_store_explicit(&c->advice, next.word, memory_order_relaxed);
}

typedef union {
    struct {
        uint8_t collective, is_nonblocking, data, ranks_bits, bytes_bits, is_used;
    };
    uint64_t word;
} contest_key;

contest *contest_for(scoreboard *board, const contest_kind *kind, way first)
{
    contest_key key = {.word = 0};
    key.collective = (uint8_t)kind->collective;
    key.is_nonblocking = kind->is_nonblocking;
    key.data = (uint8_t)kind->data;
    key.ranks_bits = (uint8_t)log_2((size_t)kind->ranks);
    key.bytes_bits = (uint8_t)log_2(kind->bytes);
    key.is_used = true;
    for (size_t i = 0, place = hash_bits(key.word, CONTEST_BITS); i < PROBES; i++) {
        contest *const c = &board->contests[(place + i) % LENGTH(board->contests)];
        uint64_t found = atomic_load_explicit(&c->key, memory_order_relaxed);
        if (!found && atomic_compare_exchange_strong(&c->key, &found, key.word)) {
            c->rounds = kind->is_crowded;
            advise(c, first, first, kind->is_crowded ? SHORTEST_REST_BITS : 0);
            return c;
        }
        if (found == key.word)
            return advice_of(c).is_open ? c : NULL;
    }
    return NULL;
}

/* The hash keeps a rest from falling into step with a program's loop. */
bool contest_advise(const contest *c, uint32_t call, way *chosen)
{
    const advice a = advice_of(c);
    const bool is_timed = !a.rest_bits || !hash_bits(call, a.rest_bits);
    *chosen = is_timed ? a.timed : a.champion;
    return is_timed;
}

/* The champion itself if this change does not apply. */
static way challenge(way w, challenger change, const contest_kind *kind)
{
    const bool cuts = kind->may_cut && !w.lends;
    if (change == LENDING && kind->may_lend) {
        w.lends = !w.lends;
    } else if (change == PULLING && kind->may_lend && kind->may_pull) {
        w.pulls = !w.pulls;
        w.lends = true;
    } else if (change == SHORTER_FRAGMENTS && cuts && w.fragment_shift > SHORTEST_SHIFT) {
        w.fragment_shift--;
    } else if (change == LONGER_FRAGMENTS && cuts &&
               w.fragment_shift < (kind->may_lengthen ? LONGEST_SHIFT : 0)) {
        w.fragment_shift++;
    }
    return w;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* The median of the latest, unless even its upper half has been interrupted. */
static uint64_t champion_time(const contest *c)
{
    uint32_t times[CHAMPION_TIMES];
    qsort(memcpy(times, c->champion_times, sizeof times), CHAMPION_TIMES, sizeof *times,
          compare_times);
    const uint64_t lower = times[CHAMPION_TIMES / 2 - 1], upper = times[CHAMPION_TIMES / 2];
    return larger((lower + smaller(upper, lower + lower / 3)) / 2, 1);
}

static void pass_to_next_challenger(contest *c)
{
    c->challenger = (uint8_t)((c->challenger + 1) % CHALLENGERS);
    c->rounds |= !c->challenger;
}

/* The first round has no rests, so that even a short job gains. A win may have been luck, so a
 * rematch follows at once. */
static void end_contest(contest *c, way champion, way winner)
{
    const bool has_changed = !ways_equal(champion, winner);
    const uint64_t rest = REST_PER_LOSS * c->lost_time / champion_time(c);
    const size_t bits = larger(bit_width(rest), SHORTEST_REST_BITS);
    c->champion_calls = c->challenger_calls = 0;
    c->challenger_time = 0;
    c->wanted_calls = has_changed || c->rounds ? CHAMPION_TIMES : CALLS_BETWEEN_CHALLENGERS;
    c->dethroned = champion;
    if ((c->is_rematch = has_changed && !c->is_rematch)) {
        advise(c, winner, winner, 0);
        return;
    }
    c->lost_time = 0;
    pass_to_next_challenger(c);
    advise(c, winner, winner, c->rounds ? (unsigned)smaller(bits, LONGEST_REST_BITS) : 0);
}

static void score_champion(contest *c, const contest_kind *kind, way champion, uint32_t time)
{
    memmove(c->champion_times + 1, c->champion_times, sizeof c->champion_times - sizeof time);
    c->champion_times[0] = time;
    way next = c->dethroned;
    const unsigned first_calls = kind->bytes <= WARM_BYTES ? FIRST_CALLS : CHAMPION_TIMES;
    if (++c->champion_calls < (c->wanted_calls ? c->wanted_calls : first_calls)) {
        advise(c, champion, champion, 0);
        return;
    }
    while (!c->is_rematch &&
           ways_equal(next = challenge(champion, c->challenger, kind), champion)) {
        if (c->challenger == CHALLENGERS - 1) {
            end_contest(c, champion, champion);
            return;
        }
        pass_to_next_challenger(c);
    }
    advise(c, champion, next, 0);
}

static void score_challenger(contest *c, const contest_kind *kind, advice a, uint32_t time)
{
    /* In percent of the champion's time, by the number of calls. Noise evens out as they add up. */
    static const uint64_t limits[CHALLENGER_CALLS] = {125, 105, 100, 97};
    const uint64_t to_beat = champion_time(c);
    const unsigned calls = ++c->challenger_calls - (kind->bytes < WARM_BYTES ? 1U : 0U);
    c->lost_time += smaller(larger(time, to_beat) - to_beat, MOST_LOST * to_beat);
    if (!calls || calls > CHALLENGER_CALLS)
        return;
    c->challenger_time += time;
    if (100 * c->challenger_time > limits[calls - 1] * calls * to_beat)
        end_contest(c, a.champion, a.champion);
    else if (calls == CHALLENGER_CALLS)
        end_contest(c, a.champion, a.timed);
}

void contest_score(contest *c, const contest_kind *kind, uint32_t call, way taken,
                   uint64_t nanoseconds)
{
    if (atomic_exchange_explicit(&c->is_taken, true, memory_order_acquire))
        return;
    const advice a = advice_of(c);
    if (taken.lends && kind->data == PACKED_DATA && kind->bytes < WARM_BYTES && !kind->is_crowded)
        nanoseconds += nanoseconds / 5;
    const uint32_t time =
        (uint32_t)smaller(nanoseconds * 16 * KiB / larger(kind->bytes, 1), UINT32_MAX);
    if (call != c->latest_call && ways_equal(taken, a.timed)) {
        c->latest_call = call;
        if (ways_equal(a.timed, a.champion))
            score_champion(c, kind, a.champion, time);
        else
            score_challenger(c, kind, a, time);
    }
    atomic_store_explicit(&c->is_taken, false, memory_order_release);
}

static bool describe_champion(contest *c, contest_result *result)
{
    static const char *const data[] = {"packed", "heap", "gapped"};
    static const char *const fragments[] = {", quarter fragments", ", half fragments", "",
                                            ", double fragments"};
    const contest_key key = {.word = atomic_load_explicit(&c->key, memory_order_relaxed)};
    if (!key.is_used || atomic_exchange_explicit(&c->is_taken, true, memory_order_acquire))
        return false;
    const bool has_met_one = c->challenger || (c->rounds && c->wanted_calls);
    atomic_store_explicit(&c->is_taken, false, memory_order_release);
    const way w = advice_of(c).champion;
    *result = (contest_result){key.collective, key.is_nonblocking, 1 << key.ranks_bits,
                               .bytes = (size_t)1 << key.bytes_bits};
    bool streams_output = false;
    for (store_use use = FROM_MESSAGE; use < STORE_USES; use++)
        streams_output |= streaming_leads(use, key.collective, result->bytes);
    snprintf(result->data, sizeof result->data, "%s", data[key.data]);
    snprintf(result->way, sizeof result->way, "%s%s%s%s",
             !w.lends                ? "two copies"
             : key.data == HEAP_DATA ? "zero copy"
                                     : "single copy",
             w.lends ? w.pulls ? " by the receiver" : ""
                     : fragments[w.fragment_shift - SHORTEST_SHIFT],
             !w.lends && key.data != GAPPED_DATA &&
                     streaming_leads(TO_MESSAGE, key.collective, result->bytes)
                 ? ", streamed messages"
                 : "",
             streams_output ? ", streamed output" : "");
    return has_met_one;
}

static int compare_results(const void *left, const void *right)
{
    const contest_result *const a = left, *const b = right;
    return a->collective != b->collective           ? (int)a->collective - (int)b->collective
           : a->is_nonblocking != b->is_nonblocking ? a->is_nonblocking - b->is_nonblocking
                                                    : (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

size_t scoreboard_results(scoreboard *board, contest_result results[CONTESTS])
{
    size_t count = 0;
    for (size_t i = 0; board && i < CONTESTS; i++)
        count += describe_champion(&board->contests[i], &results[count]);
    qsort(results, count, sizeof *results, compare_results);
    return count;
}
