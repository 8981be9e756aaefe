/* A reduce or allreduce in which each rank combines one slice of the vector, straight from the
 * others' buffers into theirs. A handshake before finds out whether the buffers allow that, and one
 * after whether the kernel did. If not, all ranks begin again in two copies. */
#include "algorithms/shm/shm.h"
#include "shm/single_copy.h"

/* Large enough to hide a system call, and small enough to stay in the cache until it is written. */
#define FRAGMENT_BYTES ((size_t)LARGEST_MESSAGE)

typedef struct {
    location in, out;
    bool allows_heap, allows_kernel;
} notice;
_Static_assert(sizeof(notice) <= SLOT_BYTES, "a notice travels with its flag");

/* A copy through the kernel may fail halfway, which an input that lies in the output would not
 * survive. */
static notice notice_of(transfer *x)
{
    const flow *const f = &x->flow;
    const bool is_able = f->way.lends && buffer_is_packed(f->in.data) &&
                         buffer_is_packed(f->out.data) && transfer_get_scratch(x);
    const location in = locate(f->team, f->in.data->base), out = locate(f->team, f->out.data->base);
    return (notice){in, out, is_able && in.in_heap && (out.in_heap || !f->senders.end),
                    is_able && !f->in_place && f->longest >= x->threshold &&
                        f->team->node->single_copy};
}

static const notice *notice_from(transfer *x, int rank, size_t round)
{
    return (const notice *)channel_read(&x->call, rank, round).data;
}

static progress tell_all(transfer *x, notice mine)
{
    audience all = team_ranks(x->flow.team, 0, x->flow.team->ranks);
    all.includes_sender = true;
    notice *const message = transfer_claim(x, x->sent, sizeof mine, all);
    if (!message)
        return STALLED;
    *message = mine;
    channel_publish(&x->call, x->flow.longest, false);
    x->sent++;
    return MOVED;
}

static bool all_allow(transfer *x, size_t round)
{
    bool heap = true, kernel = true;
    for (int rank = 0; rank < x->flow.team->ranks; rank++) {
        heap &= notice_from(x, rank, round)->allows_heap;
        kernel &= notice_from(x, rank, round)->allows_kernel;
    }
    return heap || kernel;
}

/* A root has no result to write to others, so it has time for a longer slice. */
static range slice_of(const flow *f)
{
    const size_t ranks = (size_t)f->team->ranks, me = (size_t)f->team->rank;
    const int root = f->mutual ? NOBODY : f->receivers.first;
    const size_t grain = f->reducer->unit * CACHE_LINE;
    const size_t extra = root == NOBODY ? 0 : f->longest / ranks / ranks / grain * grain;
    const size_t each = round_up(divide_up(f->longest - extra, ranks), grain);
    return part_of((range){0, f->longest}, (range){me * each + (f->team->rank > root ? extra : 0),
                                                   each + (f->team->rank == root ? extra : 0)});
}

/* One of two rooms in the scratch, at the same offset in its page as the other end of a copy. */
static char *room_like(const transfer *x, size_t which, uintptr_t other)
{
    return x->scratch + which * (FRAGMENT_BYTES + PAGE_BYTES) + other % PAGE_BYTES;
}

/* NULL if it is out of reach. It is fetched to `spare` if that is given and suits. */
static const char *fetch_operand(transfer *x, int rank, range part, char *spare)
{
    const location in = location_at(notice_from(x, rank, 0)->in, part.at);
    if (rank == x->flow.team->rank)
        return (const char *)in.address;
    if (in.in_heap)
        return pool_address(x->flow.team->node->heap, in.in_heap);
    char *const to = spare && !slows_kernel_copy(x->flow.team, (uintptr_t)spare, in.address)
                         ? spare
                         : room_like(x, 0, in.address);
    return copy_from_rank(&x->flow, rank, in, to, part.bytes) ? to : NULL;
}

static bool write_sum(transfer *x, int rank, range part, const char *sum)
{
    const location out = location_at(notice_from(x, rank, 0)->out, part.at);
    if (!out.in_heap && slows_kernel_copy(x->flow.team, out.address, (uintptr_t)sum)) {
        char *const room = room_like(x, 0, out.address);
        flow_copy(room, sum, part.bytes);
        sum = room;
    }
    return copy_to_rank(&x->flow, rank, out, sum, part.bytes);
}

static bool reduce_fragment(transfer *x, range part)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank;
    char *const target = f->senders.end ? f->out.data->base + part.at : NULL;
    /* In place, the sum must not overwrite this rank's operand before its turn. */
    char *const sum =
        target && !(f->in_place && me > 1)
            ? target
            : room_like(x, 1, notice_from(x, f->receivers.first, 0)->out.address + part.at);
    /* A user's function overwrites its right operand, so it is best not to have the left there. */
    const char *left = fetch_operand(x, 0, part, f->in_place || !f->reducer->kernel ? NULL : sum);
    if (left && me > 1 && left != sum && !notice_from(x, 0, 0)->in.in_heap) {
        flow_copy(sum, left, part.bytes); /* the next operand needs its room */
        left = sum;
    }
    for (int rank = 1; left && rank < f->team->ranks; rank++) {
        const char *const right =
            fetch_operand(x, rank, part, left == sum || f->in_place ? NULL : sum);
        if (right)
            flow_combine(f, sum, left, right, part.bytes);
        left = right ? sum : NULL;
    }
    for (int rank = f->receivers.first; left && rank < f->receivers.end; rank++)
        if (rank != me && !write_sum(x, rank, part, sum))
            return false;
    if (left && target && target != sum)
        flow_deliver(f, part, sum);
    return left;
}

static bool reduce_slice(transfer *x)
{
    const range slice = slice_of(&x->flow);
    const size_t most = x->fragment ? fragment_bytes(x, slice.bytes, false)
                                    : FRAGMENT_BYTES - FRAGMENT_BYTES % x->flow.reducer->unit;
    for (size_t i = 0; i * most < slice.bytes; i++)
        if (!reduce_fragment(x, fragment_of(slice, most, i)))
            return false;
    return true;
}

enum { GREETING, MEETING, HAS_SUMMED, HAS_FAILED, PARTING };

static progress advance(transfer *x)
{
    if (x->stage != MEETING && x->stage != PARTING) {
        const notice mine =
            x->stage == GREETING ? notice_of(x) : (notice){.allows_kernel = x->stage == HAS_SUMMED};
        if (tell_all(x, mine) == STALLED)
            return STALLED;
        x->stage = x->stage == GREETING ? MEETING : PARTING;
    }
    if (!transfer_has_all(x, (rank_span){0, x->flow.team->ranks}, x->sent - 1))
        return STALLED;
    if (!all_allow(x, x->sent - 1)) {
        const problem *const whole = &x->whole->problem;
        transfer_restart(x, whole->ranks > 2 && can_slice(whole) ? &sliced_steps : &fold_steps);
    } else if (x->stage == MEETING) {
        x->stage = reduce_slice(x) ? HAS_SUMMED : HAS_FAILED;
    } else {
        return ENDED;
    }
    return MOVED;
}

/* Two handshakes, and for each fragment a system call to each rank, or two. */
static estimate direct_cost(const setting *s)
{
    const distance far = widest_distance(s);
    const size_t slice = s->bytes / s->ranks, calls = s->has_root ? s->ranks : 2 * (s->ranks - 1);
    const uint64_t handshake = flag_time(far, s->ranks) + s->ranks * ISSUE_TIME;
    if (s->bytes < s->threshold)
        return then(taking(handshake), ALLREDUCE_shm_sliced.cost(s));
    const uint64_t each = piece_count(slice, FRAGMENT_BYTES) * KERNEL_TIME +
                          slice * (KERNEL_BYTE_TIME + byte_time(far));
    return taking(2 * handshake + larger(calls * each, fabric_time(s, calls * s->bytes)));
}

static bool has_company(const problem *x)
{
    return is_on_node(x) && x->ranks > 1;
}

static const condition when_several = {"on one node, with 2 or more ranks", has_company};
static const shm_steps direct_steps = {NULL, advance, .protocol = 2, .lends = true};

SHM_ALGORITHM(REDUCE, single_copy, direct_steps, direct_cost, several, FRAGMENT(0),
              THRESHOLD(ZERO_COPY_BYTES));
SHM_ALGORITHM(ALLREDUCE, single_copy, direct_steps, direct_cost, several, FRAGMENT(0),
              THRESHOLD(ZERO_COPY_BYTES));
