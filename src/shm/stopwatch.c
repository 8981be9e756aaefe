#include "shm/stopwatch.h"

#include "base/clock.h"
#include "shm/single_copy.h"

/* A shorter pause is taken for a turn of a wait. */
enum { LONGEST_TURN = 2000 };

static uint32_t number_of(const channel_call *k)
{
    return (uint32_t)(k->first >> ROUND_BITS);
}

/* The same on both ranks of a pair, whatever their blocks are like. */
static size_t average_block(const flow *f)
{
    const blocks *const sides[] = {&f->in, &f->out};
    const int me = f->team->rank, others = f->team->ranks - 1;
    if (f->reducer || (!f->in.starts && !f->out.starts))
        return f->longest;
    size_t bytes = 0;
    for (size_t i = 0; i < LENGTH(sides); i++)
        if (sides[i]->starts)
            bytes += sides[i]->starts[others + 1] - block_of(sides[i], me).bytes;
        else if (f->mutual)
            bytes += sides[i]->bytes * (size_t)others;
    return bytes / (size_t)others / (f->mutual ? 2 : 1);
}

static data_kind data_of(const flow *f)
{
    const int me = f->team->rank, other = me ? 0 : 1;
    const blocks *const side = has_others(f->receivers, me) ? &f->in : &f->out;
    const range block = block_of(side, other);
    const char *const address =
        block.bytes ? buffer_address(side->data, block.at, block.bytes) : NULL;
    return !block.bytes                       ? PACKED_DATA
           : !address                         ? GAPPED_DATA
           : locate(f->team, address).in_heap ? HEAP_DATA
                                              : PACKED_DATA;
}

void stopwatch_start(stopwatch *w, flow *f, const channel_call *k, collective which)
{
    const team *const t = f->team;
    const pool_ref board = t->blocking.peers[0].box->scoreboard;
    w->kind.collective = which;
    w->kind.is_nonblocking = k->channel == &t->nonblocking;
    w->kind.data = data_of(f);
    w->kind.ranks = t->ranks;
    w->kind.is_crowded = t->node->crowded;
    w->kind.bytes = average_block(f);
    w->kind.may_lend &= w->kind.data == HEAP_DATA || t->node->single_copy;
    f->way.lends |= w->kind.may_lend && w->kind.data == HEAP_DATA;
    if (!board || !(w->contest = contest_for(pool_address(t->node->pool, board), &w->kind, f->way)))
        return;
    if (contest_advise(w->contest, number_of(k), &f->way))
        w->started = w->paused = monotonic_nanoseconds();
    else
        w->contest = NULL;
    f->way.lends &= w->kind.may_lend;
}

void stopwatch_pause(stopwatch *w)
{
    w->paused = monotonic_nanoseconds();
}

void stopwatch_resume(stopwatch *w)
{
    const uint64_t away = monotonic_nanoseconds() - w->paused;
    w->started += away > LONGEST_TURN ? away : 0;
}

typedef union {
    struct {
        uint32_t call;
        uint16_t contest;
        way way;
    };
    uint64_t word;
} lap;

/* Whichever rank finds that all the others have ended enters the time. It runs from the last start,
 * except in a crowd, where one rank's copying delays the others' starts. */
void stopwatch_stop(stopwatch *w, const flow *f, const channel_call *k)
{
    const channel *const c = k->channel;
    const uint64_t now = monotonic_nanoseconds();
    const scoreboard *const board =
        pool_address(c->node->pool, f->team->blocking.peers[0].box->scoreboard);
    lap mine = {.word = 0};
    mine.call = number_of(k);
    mine.contest = (uint16_t)(w->contest - board->contests);
    mine.way = f->way;
    atomic_store_explicit(&c->peers[c->rank].box->lap_start, w->started, memory_order_relaxed);
    atomic_store(&c->peers[c->rank].box->lap, mine.word);
    uint64_t start = w->started;
    for (int rank = 0; rank < c->ranks; rank++) {
        outbox *const box = c->peers[rank].box;
        const lap theirs = {.word = atomic_load(&box->lap)};
        if (theirs.call != mine.call) {
            if ((int32_t)(theirs.call - mine.call) > 0 ||
                !has_reached_step(atomic_load(&box->finished), k->first | LAST_ROUND))
                return;
        } else if (theirs.contest == mine.contest && !ways_equal(theirs.way, mine.way)) {
            return;
        } else {
            start = (c->node->crowded ? smaller : larger)(
                start, atomic_load_explicit(&box->lap_start, memory_order_relaxed));
        }
    }
    if (start < now)
        contest_score(w->contest, &w->kind, mine.call, mine.way, now - start);
}
