/* For an element that is too large for a message, and that an operation must see whole. Groups of
 * 1, 2, 4... adjacent ranks merge in pairs: one rank of a group publishes its sum, in fragments,
 * and the other group puts it together. A user's function overwrites its right operand, so that is
 * put where the sum is wanted, and no sum is ever copied. */
#include "algorithms/shm/shm.h"

#include <malloc.h>
#include <stdlib.h>

/* The scratch is kept for the next call, unless it has grown past this. */
#define LARGEST_KEPT (64 * MiB)

/* This rank's part in one merger. */
typedef struct {
    int sender;        /* or NOBODY */
    rank_span readers; /* may be empty */
} merger;

static merger merger_at(const flow *f, int level)
{
    const int me = f->team->rank, ranks = f->team->ranks, width = 1 << level;
    const int own = me & -width, other = own ^ width;
    const rank_span others = {other, other + width < ranks ? other + width : ranks};
    if (other >= ranks)
        return (merger){.sender = NOBODY};
    if (f->mutual)
        return (merger){other, me == own ? others : (rank_span){0}};
    if (direction_of(f) == UP_TO_SELF)
        return other < own ? (merger){.sender = own - 1}
                           : (merger){NOBODY, me == other - 1 ? others : (rank_span){0}};
    /* A group's sum lies with the root, or else with its last rank, which copies least. */
    const int root = f->receivers.first, last = (own + width < ranks ? own + width : ranks) - 1;
    const int ours = (root & -width) == own ? root : last;
    const int theirs = (root & -width) == other ? root : others.end - 1;
    if (me != ours)
        return (merger){.sender = NOBODY};
    return me == root || (theirs != root && own > other) ? (merger){.sender = theirs}
                                                         : (merger){NOBODY, {theirs, theirs + 1}};
}

/* An operand from the right arrives in the room that does not hold the sum, and the sum moves
 * there. The last move is to room 0, which is the output if it can be. */
static int moves_from(const flow *f, int level)
{
    int moves = 0;
    for (; 1 << level < f->team->ranks; level++)
        moves += merger_at(f, level).sender > f->team->rank;
    return moves;
}

static bool has_received(const flow *f, int level)
{
    while (level-- > 0)
        if (merger_at(f, level).sender != NOBODY)
            return true;
    return false;
}

/* In place, the output is not free while the input is still being read there. */
static bool sums_in_output(const flow *f)
{
    return f->senders.end && buffer_is_packed(f->out.data) &&
           (!f->in_place || moves_from(f, 0) % 2 == 0);
}

static size_t room_bytes(const flow *f)
{
    return round_up(f->longest, PAGE_BYTES);
}

static char *room(const transfer *x, int which)
{
    const bool in_output = sums_in_output(&x->flow);
    return !which && in_output ? x->flow.out.data->base
                               : x->scratch + (size_t)(which - in_output) * room_bytes(&x->flow);
}

static bool get_rooms(transfer *x)
{
    const size_t bytes = (2 - (size_t)sums_in_output(&x->flow)) * room_bytes(&x->flow);
    if (transfer_get_scratch(x) && malloc_usable_size(x->scratch) < bytes) {
        free(x->scratch);
        x->scratch = aligned_alloc(PAGE_BYTES, bytes);
    }
    if (!x->scratch)
        channel_fail(x->call.channel, STATUS_NO_MEMORY);
    return x->scratch;
}

/* Where a merger's data lies. */
typedef struct {
    buffer sum;     /* so far */
    char *own;      /* the same as an operand. Unless it is `sum`, it has to be copied here */
    char *arriving; /* the other operand */
} rooms;

static rooms rooms_at(const transfer *x, int level, int sender)
{
    const flow *const f = &x->flow;
    const int which = moves_from(f, level) % 2;
    const buffer sum = has_received(f, level) ? packed_buffer(room(x, which)) : *f->in.data;
    const bool is_only_read = sender > f->team->rank && buffer_is_packed(&sum);
    return (rooms){sum, is_only_read ? sum.base : room(x, which), room(x, !which)};
}

static bool send_fragment(transfer *x, const merger *m, const rooms *r, range part, size_t round)
{
    char *const message = transfer_claim(
        x, round, part.bytes, team_ranks(x->flow.team, m->readers.first, m->readers.end));
    if (!message)
        return false;
    OBSERVE(SHM_COPY, r->sum.base, part.bytes);
    buffer_read(&r->sum, part.at, part.bytes, message);
    channel_publish(&x->call, x->flow.longest, false);
    return true;
}

static bool receive_fragment(transfer *x, const merger *m, const rooms *r, range part)
{
    const char *const message =
        channel_read_exactly(&x->call, m->sender, x->received, x->flow.longest).data;
    if (!message)
        return false;
    if (r->own != r->sum.base || !buffer_is_packed(&r->sum))
        flow_read(&x->flow, part, r->own + part.at);
    OBSERVE(SHM_COPY, message, part.bytes);
    /* A string copy need not read the lines that it overwrites, which pays once they are cold. */
    (x->flow.longest > 512 * KiB ? copy_bytes : copy_shared)(r->arriving + part.at, message,
                                                             part.bytes);
    return true;
}

static progress end(transfer *x)
{
    const flow *const f = &x->flow;
    const range all = {0, f->longest};
    if (f->senders.end && !has_received(f, x->stage) && !f->in_place) {
        OBSERVE(SHM_COPY, f->in.data->base, all.bytes);
        buffer_copy(f->out.data, 0, f->in.data, 0, all.bytes);
    } else if (f->senders.end && has_received(f, x->stage) && !sums_in_output(f)) {
        flow_deliver(f, all, room(x, 0));
    }
    if (2 * f->longest > LARGEST_KEPT) {
        free(x->scratch);
        x->scratch = NULL;
    }
    return ENDED;
}

/* The stage is the level, and each level has a round for each fragment. */
static progress advance(transfer *x)
{
    const flow *const f = &x->flow;
    if (!f->longest || 1 << x->stage >= f->team->ranks)
        return f->longest ? end(x) : ENDED;
    if (!x->scratch && !get_rooms(x))
        return STALLED;
    const range all = {0, f->longest};
    const size_t wanted = x->fragment ? x->fragment : f->team->node->crowded ? SIZE_MAX : 64 * KiB;
    const size_t fragment =
        smaller(larger(wanted, larger(all.bytes >> 18, SMALLEST_FRAGMENT)), LARGEST_MESSAGE);
    const size_t count = round_count(all.bytes, fragment);
    const size_t first = (size_t)x->stage * count, last = first + count;
    const merger m = merger_at(f, x->stage);
    const rooms r = rooms_at(x, x->stage, m.sender);
    const size_t before = x->sent + x->received;
    if (m.readers.first == m.readers.end)
        x->sent = last;
    if (x->sent < last)
        x->sent += send_fragment(x, &m, &r, fragment_of(all, fragment, x->sent - first), x->sent);
    if (m.sender == NOBODY)
        x->received = x->sent;
    else if (x->received < x->sent && (x->received + 1 < x->sent || x->sent == last) &&
             receive_fragment(x, &m, &r, fragment_of(all, fragment, x->received - first)))
        channel_finish_round(&x->call, x->received++);
    if (x->received < last)
        return x->sent + x->received > before ? MOVED : STALLED;
    if (m.sender > f->team->rank)
        flow_combine(f, r.arriving, r.own, r.arriving, all.bytes);
    else if (m.sender != NOBODY)
        flow_combine(f, r.own, r.arriving, r.own, all.bytes);
    x->stage++;
    return MOVED;
}

static estimate doubling_cost(const setting *s)
{
    uint64_t time = s->bytes * byte_time(IN_CACHE);
    for (size_t width = 1; width < s->ranks; width *= 2) {
        const distance far = distance_between(0, width, s->ranks);
        time += flag_time(far, s->has_root ? 1 : width) + read_time(far, s->bytes, 1) +
                2 * s->bytes * byte_time(IN_CACHE);
    }
    return taking(time);
}

static bool fits_a_team(const problem *x)
{
    return !x->placement && x->ranks <= LARGEST_TEAM;
}

static const condition when_any_element = {"on one node, with elements of any size", fits_a_team};
static const shm_steps doubling_steps = {NULL, advance, .protocol = 6};

SHM_ALGORITHM(REDUCE, doubling, doubling_steps, doubling_cost, any_element, FRAGMENT(0));
SHM_ALGORITHM(ALLREDUCE, doubling, doubling_steps, doubling_cost, any_element, FRAGMENT(0));
SHM_ALGORITHM(SCAN, doubling, doubling_steps, doubling_cost, any_element, FRAGMENT(0));
