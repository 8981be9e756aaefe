#include "shm/transfer.h"

#include <stdlib.h>

/* The reader starts one fragment late, and each costs a flag. */
static size_t best_fragment(const transfer *x, size_t bytes)
{
    const team *const t = x->flow.team;
    if (x->fragment)
        return smaller(larger(x->fragment, larger(bytes >> 22, SMALLEST_FRAGMENT)),
                       LARGEST_MESSAGE);
    /* In a crowd a flag costs a context switch. Staged messages are limited in number. */
    if (t->node->crowded || (x->is_nonblocking && bytes > 8 * MiB))
        return LARGEST_MESSAGE;
    if (t->ranks == 2) /* few fragments, so that they go in ping-pong buffers */
        return x->flow.mutual || bytes > 64 * KiB ? 64 * KiB : 32 * KiB;
    return bytes <= 32 * KiB    ? EAGER_BYTES
           : bytes <= 256 * KiB ? 16 * KiB
           : bytes < 4 * MiB    ? 32 * KiB
                                : 64 * KiB;
}

static size_t fit_fragment(const transfer *x, size_t wanted, bool personal)
{
    const size_t unit = x->flow.reducer ? x->flow.reducer->unit : 1;
    const size_t others = (size_t)x->flow.team->ranks - 1;
    size_t bytes = larger(wanted, unit);
    if (personal && bytes * others > LARGEST_MESSAGE)
        bytes = LARGEST_MESSAGE / others;
    return unit & (unit - 1) ? bytes - bytes % unit : bytes & ~(unit - 1);
}

size_t fragment_bytes(const transfer *x, size_t block_bytes, bool personal)
{
    return fit_fragment(x, best_fragment(x, block_bytes), personal);
}

size_t own_fragment_bytes(const transfer *x, size_t block_bytes, bool personal)
{
    const int shift = (int)x->flow.way.fragment_shift;
    const size_t usual = best_fragment(x, block_bytes);
    const size_t wanted = larger(usual << LONGEST_SHIFT >> (LONGEST_SHIFT - shift), EAGER_BYTES);
    return fit_fragment(x, shift ? smaller(wanted, LARGEST_MESSAGE) : usual, personal);
}

bool transfer_has_all(transfer *x, rank_span senders, size_t round)
{
    const int me = x->flow.team->rank;
    for (int rank = senders.first; !x->cursor && senders.end > 2 && rank < senders.end; rank++)
        channel_expect(&x->call, rank, round);
    for (; senders.first + x->cursor < senders.end; x->cursor++)
        if (senders.first + x->cursor != me &&
            !channel_read_exactly(&x->call, senders.first + x->cursor, round, x->flow.longest).data)
            return false;
    x->cursor = 0;
    return true;
}

/* The process keeps one, since the pages of a fresh one cost more than the call that needs it. */
bool transfer_get_scratch(transfer *x)
{
    if (!x->scratch)
        x->scratch = atomic_exchange(&x->flow.team->node->spare_scratch, NULL);
    return x->scratch || (x->scratch = aligned_alloc(PAGE_BYTES, SCRATCH_BYTES));
}

char *transfer_scratch(transfer *x)
{
    if (!transfer_get_scratch(x))
        channel_fail(x->call.channel, STATUS_NO_MEMORY);
    return x->scratch;
}

static void return_scratch(transfer *x)
{
    if (x->scratch)
        free(atomic_exchange(&x->flow.team->node->spare_scratch, x->scratch));
    x->scratch = NULL;
}

progress transfer_end_round(transfer *x, size_t round, bool is_last)
{
    if (is_last)
        return ENDED;
    channel_finish_round(&x->call, round);
    x->received++;
    x->stage = x->cursor = x->unfinished = 0;
    return MOVED;
}

static void start(transfer *x, const shm_steps *how)
{
    x->steps = how;
    x->sent = x->received = x->own_copied = 0;
    x->stage = x->cursor = x->offered = x->unfinished = 0;
    x->scratch = x->offers = NULL;
    x->resends = x->withdraws = false;
    x->offered_at = 0;
    memset(&x->edges, 0, sizeof x->edges);
}

void transfer_begin(transfer *x, channel *c, const shm_steps *how)
{
    const problem *const p = &x->whole->problem;
    const collective named = (x->whole->outer ? x->whole->outer : p)->collective;
    x->call = channel_begin(c, named, (unsigned)p->root + (unsigned)x->fragment, how->protocol);
    x->is_sending = x->is_receiving = true;
    x->is_nonblocking = c == &x->flow.team->nonblocking;
    x->window = x->flow.longest <= EAGER_BYTES ? EAGER_WINDOW : LONG_WINDOW;
    x->outcome = STATUS_DONE;
    x->stopwatch.contest = NULL;
    start(x, how);
}

void transfer_restart(transfer *x, const shm_steps *how)
{
    channel_finish_round(&x->call, x->sent - 1);
    x->call.first += x->sent;
    return_scratch(x);
    start(x, how);
}

bool transfer_send(transfer *x)
{
    const progress made = x->is_sending && x->steps->send ? x->steps->send(x) : STALLED;
    x->is_sending &= made != ENDED;
    return made != STALLED;
}

bool transfer_receive(transfer *x)
{
    const progress made = x->is_receiving ? x->steps->receive(x) : STALLED;
    if (made == ENDED) {
        x->is_receiving = false;
        x->is_sending &= x->steps->send != NULL;
        if (x->is_sending)
            channel_finish_reading(&x->call);
    }
    return made != STALLED;
}

status transfer_conclude(transfer *x)
{
    if (x->stopwatch.contest)
        stopwatch_stop(&x->stopwatch, &x->flow, &x->call);
    return_scratch(x);
    return x->is_sending || x->is_receiving ? x->call.channel->failure : x->outcome;
}
