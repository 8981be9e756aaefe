/* Any reduction whose buffers lie in the heap, in any form. The ranks tell each other where those
 * are, and each combines one slice straight from the inputs into the outputs. As in shm_sliced, a
 * rank does the work of one that is away. If a buffer lies elsewhere, all begin again in two
 * copies.
 */
#include "algorithms/shm/shm.h"
#include "shm/single_copy.h"

#include <limits.h>

/* A sum of this size is still in the first cache when it is used again. */
enum { BATCH_BYTES = LARGEST_UNIT };

/* Until a rank has accepted a notice, its sender may withdraw it. */
typedef enum { OPEN, WITHDRAWN, ACCEPTED } consent;
typedef enum { UNCLAIMED, CLAIMED, SUMMED } slice_state;

typedef struct {
    location in, out;
    unsigned reach; /* see pool_attach_all */
    /* Both are first published by the stamp, and any rank may then change them by an exchange. */
    atomic_uchar consent; /* it guards no data */
    atomic_uchar slice;   /* SUMMED is released after the work, and acquired */
} notice;
_Static_assert(sizeof(notice) <= SLOT_BYTES, "a notice travels with its flag");

enum { MEETING, SUMMING };

static bool has_output(const flow *f)
{
    return f->senders.end && block_of(&f->out, f->team->rank).bytes;
}

/* In place, those two would overwrite an operand before its turn. A scattered sum is written only
 * by its receiver, wherever that has it. */
static bool is_able(const flow *f, const notice *n)
{
    return f->way.lends && buffer_is_packed(f->in.data) && buffer_is_packed(f->out.data) &&
           n->in.in_heap && (n->out.in_heap || f->personal || !has_output(f)) &&
           !(f->in_place && (f->personal || direction_of(f) == BELOW_SELF));
}

static progress begin_again(transfer *x)
{
    const problem *const whole = &x->whole->problem;
    const bool slices = whole->collective == REDUCE || whole->collective == ALLREDUCE;
    transfer_restart(x,
                     slices && whole->ranks > 2 && can_slice(whole) ? &sliced_steps : &fold_steps);
    return MOVED;
}

static progress publish(transfer *x)
{
    const flow *const f = &x->flow;
    audience all = team_ranks(f->team, 0, f->team->ranks);
    all.includes_sender = true;
    notice *const n = transfer_claim(x, 0, sizeof *n, all);
    if (!n)
        return STALLED;
    n->in = locate(f->team, f->in.data->base);
    n->out = locate(f->team, f->out.data->base);
    const bool lends =
        is_able(f, n) && channel_claim_is_shared(x->call.channel) && transfer_get_scratch(x);
    n->reach = lends ? pool_attach_all(f->team->node->heap) : 0;
    atomic_store_explicit(&n->consent, lends ? OPEN : WITHDRAWN, memory_order_relaxed);
    atomic_store_explicit(&n->slice, UNCLAIMED, memory_order_relaxed);
    channel_publish(&x->call, f->longest, false);
    x->sent++;
    x->offers = (char *)n;
    return lends ? MOVED : begin_again(x);
}

/* Settles a notice's fate, unless another rank has, and returns it. */
static consent settle(notice *n, consent wanted)
{
    unsigned char seen = atomic_load(&n->consent);
    return seen == OPEN && atomic_compare_exchange_strong(&n->consent, &seen, wanted) ? wanted
                                                                                      : seen;
}

static notice *notice_from(transfer *x, int rank)
{
    return (notice *)channel_read(&x->call, rank, 0).data;
}

static bool all_agree(transfer *x)
{
    unsigned reach = UINT_MAX, needed = 0;
    for (int rank = 0; rank < x->flow.team->ranks; rank++) {
        notice *const n = notice_from(x, rank);
        if ((x->is_nonblocking ? settle(n, ACCEPTED) : n->consent) == WITHDRAWN)
            return false;
        reach = (unsigned)smaller(reach, n->reach);
        needed = (unsigned)larger(needed, pool_segment_of(larger(n->in.in_heap, n->out.in_heap)));
    }
    return needed <= reach;
}

static progress meet(transfer *x)
{
    if (!x->sent || !transfer_has_all(x, (rank_span){0, x->flow.team->ranks}, 0))
        return STALLED;
    if (!all_agree(x))
        return begin_again(x);
    x->stage = SUMMING;
    x->offers = NULL;
    return MOVED;
}

/* Later calls cannot send until it is known whether this one has more to send. */
static progress send(transfer *x)
{
    if (!x->sent)
        return publish(x);
    if (x->stage == SUMMING)
        return ENDED;
    const progress made = meet(x);
    return made == STALLED && x->withdraws && settle((notice *)x->offers, WITHDRAWN) == WITHDRAWN
               ? begin_again(x)
               : made;
}

static char *reached(transfer *x, int rank, location l, size_t at)
{
    const team *const t = x->flow.team;
    return (rank == t->rank ? (char *)l.address : (char *)pool_address(t->node->heap, l.in_heap)) +
           at;
}

static const char *input_of(transfer *x, int rank, size_t at)
{
    return reached(x, rank, notice_from(x, rank)->in, at);
}

static char *output_of(transfer *x, int rank, size_t at)
{
    return reached(x, rank, notice_from(x, rank)->out, at);
}

static void scan_batch(transfer *x, range part)
{
    const flow *const f = &x->flow;
    const int lag = direction_of(f) == BELOW_SELF;
    char *sum = output_of(x, lag, part.at);
    if (sum != input_of(x, 0, part.at))
        flow_copy(sum, input_of(x, 0, part.at), part.bytes);
    for (int rank = lag + 1; rank < f->team->ranks; rank++) {
        const char *const before = sum;
        sum = output_of(x, rank, part.at);
        flow_combine(f, sum, before, input_of(x, rank - lag, part.at), part.bytes);
    }
}

static void sum_batch(transfer *x, range part)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank, first = f->mutual ? me : f->receivers.first;
    char *const target = output_of(x, first, part.at - (f->personal ? block_of(&f->in, me).at : 0));
    /* In place, the sum of the first two operands would overwrite a later one. */
    char *const sum = first > 1 && target == input_of(x, first, part.at) ? x->scratch : target;
    const char *left = input_of(x, 0, part.at);
    for (int rank = 1; rank < f->team->ranks; rank++, left = sum)
        flow_combine(f, sum, left, input_of(x, rank, part.at), part.bytes);
    if (sum != target)
        flow_copy(target, sum, part.bytes);
    for (int rank = 0; f->mutual && !f->personal && rank < f->team->ranks; rank++)
        if (rank != me)
            copy_to_rank(f, rank, location_at(notice_from(x, rank)->out, part.at), sum, part.bytes);
}

static range slice_of(const flow *f, int rank)
{
    const size_t each = divide_up(f->longest, (size_t)f->team->ranks);
    return f->personal ? block_of(&f->in, rank)
                       : fragment_of((range){0, f->longest},
                                     round_up(each, f->reducer->unit * CACHE_LINE), (size_t)rank);
}

/* Returns whether the slice has been summed. */
static bool claim_slice(transfer *x, int rank, bool may_claim)
{
    const flow *const f = &x->flow;
    atomic_uchar *const state = &notice_from(x, rank)->slice;
    unsigned char seen = atomic_load_explicit(state, memory_order_acquire);
    if (seen != UNCLAIMED || !may_claim || !atomic_compare_exchange_strong(state, &seen, CLAIMED))
        return seen == SUMMED;
    const range slice = slice_of(f, rank);
    const size_t batch = BATCH_BYTES - BATCH_BYTES % f->reducer->unit;
    const bool scans = direction_of(f) == UP_TO_SELF || direction_of(f) == BELOW_SELF;
    for (size_t i = 0; i * batch < slice.bytes; i++)
        (scans ? scan_batch : sum_batch)(x, fragment_of(slice, batch, i));
    atomic_store_explicit(state, SUMMED, memory_order_release);
    return true;
}

static progress receive(transfer *x)
{
    const flow *const f = &x->flow;
    const int ranks = f->team->ranks;
    if (x->stage == MEETING)
        return meet(x);
    for (; x->cursor < ranks; x->cursor++)
        if (!claim_slice(x, (f->team->rank + x->cursor) % ranks,
                         !x->cursor || (x->is_nonblocking && !f->personal)))
            return STALLED;
    return ENDED;
}

/* The model of a node has no heap, so each rank begins again at once. */
static estimate zero_copy_cost(const setting *s)
{
    const bool slices = s->ranks > 2 && (s->collective == REDUCE || s->collective == ALLREDUCE);
    return (slices ? ALLREDUCE_shm_sliced : ALLREDUCE_shm_fold).cost(s);
}

static bool can_begin_again(const problem *x)
{
    return is_on_node(x) && x->ranks > 1 &&
           (!is_reduce_scatter(x->collective) || x->unit * (size_t)x->ranks <= LARGEST_MESSAGE);
}

static const condition when_foldable = {"where shm_fold does, with 2 or more ranks",
                                        can_begin_again};
static const shm_steps zero_copy_steps = {send, receive, .protocol = 7, .lends = true};

SHM_ALGORITHM(REDUCE, zero_copy, zero_copy_steps, zero_copy_cost, foldable);
SHM_ALGORITHM(ALLREDUCE, zero_copy, zero_copy_steps, zero_copy_cost, foldable);
SHM_ALGORITHM(REDUCE_SCATTER, zero_copy, zero_copy_steps, zero_copy_cost, foldable);
SHM_ALGORITHM(REDUCE_SCATTER_BLOCK, zero_copy, zero_copy_steps, zero_copy_cost, foldable);
SHM_ALGORITHM(SCAN, zero_copy, zero_copy_steps, zero_copy_cost, foldable);
SHM_ALGORITHM(EXSCAN, zero_copy, zero_copy_steps, zero_copy_cost, foldable);
