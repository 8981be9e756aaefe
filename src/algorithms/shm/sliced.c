/* Each rank combines one slice of every fragment, and the receivers read the sums. That shares out
 * the work, for a second wait. A sum lies in its rank's own message, behind the operand. If that
 * rank may be away, a receiver claims its slice and does the work for it. */
#include "algorithms/shm/shm.h"

enum { UNCLAIMED, CLAIMED, SUMMED };

/* The first line of a message. */
typedef struct {
    /* Any rank claims it by an exchange. SUMMED is released after the sum, and acquired. */
    _Alignas(CACHE_LINE) atomic_int state;
} slice_head;

typedef struct {
    range fragment;
    size_t slice; /* the last ones may be short or empty */
    bool is_last;
} round_shape;

/* A message has room for the head, a slice for each rank, and the sum. */
static round_shape shape_of(const transfer *x, size_t round)
{
    const flow *const f = &x->flow;
    const size_t ranks = (size_t)f->team->ranks, unit = f->reducer->unit;
    const size_t most = (LARGEST_MESSAGE - 2 * CACHE_LINE) / (ranks + 1);
    const size_t room =
        x->fragment ? smaller(most, larger(fragment_bytes(x, f->longest, false) / ranks, unit))
                    : most;
    const size_t grain = room >= unit * CACHE_LINE ? unit * CACHE_LINE : unit;
    const range fragment = fragment_of((range){0, f->longest}, room / grain * grain * ranks, round);
    const size_t even = divide_up(fragment.bytes, ranks);
    return (round_shape){fragment, round_up(even, even >= grain ? grain : unit),
                         fragment.at + fragment.bytes == f->longest};
}

static char *sum_in(char *message, const round_shape *s)
{
    return message + sizeof(slice_head) + round_up(s->fragment.bytes, CACHE_LINE);
}

static progress send(transfer *x)
{
    const flow *const f = &x->flow;
    const round_shape s = shape_of(x, x->sent);
    audience all = team_ranks(f->team, 0, f->team->ranks);
    all.includes_sender = true;
    char *const message = transfer_claim(
        x, x->sent, sizeof(slice_head) + round_up(s.fragment.bytes, CACHE_LINE) + s.slice, all);
    if (!message)
        return STALLED;
    atomic_store_explicit(&((slice_head *)message)->state, UNCLAIMED, memory_order_relaxed);
    flow_fill(f, x->call.channel, s.fragment, message + sizeof(slice_head));
    channel_publish(&x->call, f->longest, false);
    x->sent++;
    return s.is_last ? ENDED : MOVED;
}

static char *message_of(transfer *x, int rank)
{
    return channel_read(&x->call, rank, x->received).data;
}

static range slice_of(const round_shape *s, int rank)
{
    return fragment_of((range){0, s->fragment.bytes}, s->slice, (size_t)rank);
}

static void sum_slice(transfer *x, range slice, char *sum)
{
    const size_t at = sizeof(slice_head) + slice.at;
    const char *left = message_of(x, 0) + at;
    for (int rank = 1; slice.bytes && rank < x->flow.team->ranks; rank++, left = sum)
        flow_combine(&x->flow, sum, left, message_of(x, rank) + at, slice.bytes);
}

/* Returns whether the sum is there. */
static bool claim_slice(transfer *x, const round_shape *s, int rank, bool may_claim)
{
    char *const message = message_of(x, rank);
    atomic_int *const state = &((slice_head *)message)->state;
    OBSERVE(SHM_ACQUIRE, state);
    int seen = atomic_load_explicit(state, memory_order_acquire);
    if (seen != UNCLAIMED || !may_claim || !atomic_compare_exchange_strong(state, &seen, CLAIMED))
        return seen == SUMMED;
    sum_slice(x, slice_of(s, rank), sum_in(message, s));
    atomic_store_explicit(state, SUMMED, memory_order_release);
    OBSERVE(SHM_RELEASE, state);
    return true;
}

static void deliver(transfer *x, const round_shape *s, int rank, const char *sum)
{
    flow_deliver(&x->flow, part_of(s->fragment, slice_of(s, rank)), sum);
}

/* Where some messages are only copies, no sum could be shared. */
static bool sum_alone(transfer *x, const round_shape *s)
{
    char *const sum = x->flow.senders.end ? transfer_scratch(x) : NULL;
    for (int rank = 0; sum && rank < x->flow.team->ranks; rank++) {
        sum_slice(x, slice_of(s, rank), sum);
        deliver(x, s, rank, sum);
    }
    return sum || !x->flow.senders.end;
}

enum { ARRIVING, SHARING, ALONE };

static progress receive(transfer *x)
{
    const flow *const f = &x->flow;
    const int ranks = f->team->ranks, me = f->team->rank;
    const round_shape s = shape_of(x, x->received);
    if (x->stage == ARRIVING) {
        if (x->sent <= x->received || !transfer_has_all(x, (rank_span){0, ranks}, x->received) ||
            !message_of(x, me))
            return STALLED;
        x->stage = SHARING;
        for (int rank = 0; rank < ranks; rank++)
            if (!message_is_shared(channel_read(&x->call, rank, x->received)))
                x->stage = ALONE;
        if (x->stage == SHARING)
            claim_slice(x, &s, me, true);
    }
    if (x->stage == ALONE && !sum_alone(x, &s))
        return STALLED;
    for (; x->stage == SHARING && x->cursor < f->senders.end; x->cursor++) {
        const int rank = (me + x->cursor) % ranks;
        if (!slice_of(&s, rank).bytes)
            continue;
        if (!claim_slice(x, &s, rank, x->is_nonblocking))
            return STALLED;
        deliver(x, &s, rank, sum_in(message_of(x, rank), &s));
    }
    return transfer_end_round(x, x->received, s.is_last);
}

/* In each round, a rank reads a slice from every other, and a receiver a sum from each as well. */
static estimate sliced_cost(const setting *s)
{
    const distance far = widest_distance(s);
    const size_t fragment = smaller(s->bytes, LARGEST_MESSAGE), slice = fragment / s->ranks;
    const size_t receivers = s->has_root ? 1 : s->ranks, sharers = smaller(receivers, CACHE_CORES);
    const size_t slices = smaller(s->ranks, divide_up(fragment, sizeof(double)));
    const uint64_t summing = s->ranks * read_time(far, larger(slice, PAST_SLOT), 1);
    const uint64_t reading =
        slices * (read_time(far, larger(slice, PAST_SLOT), sharers) + line_time(far) / 2);
    const uint64_t round =
        flag_time(far, s->ranks) + fragment * byte_time(IN_CACHE) + summing + reading;
    return taking(larger(piece_count(s->bytes, fragment) * round,
                         fabric_time(s, s->bytes * (s->ranks + receivers / sharers))));
}

static const condition when_sliceable = {
    "on one node, if 128k hold an element for each of 2 or more ranks", can_slice};
const shm_steps sliced_steps = {send, receive, .protocol = 1};

SHM_ALGORITHM(REDUCE, sliced, sliced_steps, sliced_cost, sliceable, FRAGMENT(0));
SHM_ALGORITHM(ALLREDUCE, sliced, sliced_steps, sliced_cost, sliceable, FRAGMENT(0));
