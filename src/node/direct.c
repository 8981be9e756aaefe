#include "node/direct.h"

#include "pool/remote.h"

#include <stdlib.h>

typedef struct {
    uintptr_t address;
    pool_ref in_heap;
} location;

typedef struct {
    location in, out;
    reach ways;
} notice;
_Static_assert(sizeof(notice) <= SLOT_BYTES, "a notice travels with its flag");

static location locate(const flow *f, const char *start)
{
    const pool *const heap = f->team->node->heap;
    return (location){(uintptr_t)start, heap ? pool_ref_in_share(heap, start) : 0};
}

static notice notice_of(const flow *f, reach wanted)
{
    const int me = f->team->rank;
    notice n = {locate(f, f->in.data->base + f->in.at), locate(f, f->out.data->base), wanted};
    const bool is_read = f->reducer || has_others(f->takers, me); /* all ranks share in a sum */
    if ((is_read && !n.in.in_heap) || (has_others(f->givers, me) && !n.out.in_heap))
        n.ways &= THROUGH_KERNEL;
    if (!buffer_is_packed(f->in.data) || !buffer_is_packed(f->out.data))
        n.ways = UNREACHABLE;
    return n;
}

/* Every rank tells every other. Returns the ways that suit all. */
static reach agree(team *t, step_number now, notice mine)
{
    channel *const c = &t->blocking;
    *(notice *)channel_claim(c, now, sizeof mine, team_ranks(t, 0, t->ranks)) = mine;
    channel_publish(c);
    for (int rank = 0; rank < t->ranks; rank++)
        if (rank != t->rank)
            mine.ways &= ((const notice *)channel_await(c, rank, now))->ways;
    return mine.ways;
}

static bool all_say(team *t, step_number now, bool mine)
{
    return agree(t, now, (notice){.ways = mine ? THROUGH_KERNEL : UNREACHABLE});
}

/* A flow whose notices, of this step, have all arrived. */
typedef struct {
    const flow *flow;
    step_number step;
    bool in_heap;
} meeting;

static const notice *notice_from(const meeting *m, int peer)
{
    return channel_await(&m->flow->team->blocking, peer, m->step);
}

static char *heap_address(const meeting *m, location where, size_t at)
{
    return pool_address(m->flow->team->node->heap, where.in_heap + at);
}

static void copy_in_heap(const meeting *m, void *to, const void *from, size_t bytes)
{
    (m->flow->streams ? copy_streaming : copy_shared)(to, from, bytes);
}

static bool read_input(const meeting *m, int peer, range part, char *to)
{
    const location in = notice_from(m, peer)->in;
    if (!m->in_heap)
        return remote_read(m->flow->team->processes[peer], in.address + part.at, to, part.bytes);
    copy_in_heap(m, to, heap_address(m, in, part.at), part.bytes);
    return true;
}

static bool write_output(const meeting *m, int peer, range part, const char *from)
{
    const location out = notice_from(m, peer)->out;
    if (!m->in_heap)
        return remote_write(m->flow->team->processes[peer], out.address + part.at, from,
                            part.bytes);
    copy_in_heap(m, heap_address(m, out, part.at), from, part.bytes);
    return true;
}

/* How much of a block its giver writes. The taker reads the rest, so that both cores work. */
static size_t givers_share(const flow *f, collective which)
{
    const size_t block = f->longest, ranks = (size_t)f->team->ranks;
    if (which == BCAST)
        return block / ranks & ~(size_t)(CACHE_LINE - 1);
    /* A root has its own block to copy too. That is quicker, which leaves it some time. */
    const size_t roots = ranks > 2            ? 0
                         : block <= 512 * KiB ? block / 4
                                              : block / 6 & -(size_t)CACHE_LINE;
    if (which == SCATTER)
        return roots;
    return which == GATHER ? block - roots : block;
}

/* Moves a stretch of the blocks between this rank and a peer. */
static bool copy_with(const meeting *m, int peer, range written, range read)
{
    const flow *const f = m->flow;
    const int me = f->team->rank;
    const range given = part_of(block_of(&f->in, peer), written);
    const bool gives = f->takers.first <= peer && peer < f->takers.end;
    const bool takes = f->givers.first <= peer && peer < f->givers.end;
    const range there = {block_of(&f->out, me).at + written.at, given.bytes};
    return (!gives || write_output(m, peer, there, f->in.data->base + given.at)) &&
           (!takes || read_input(m, peer, (range){(size_t)me * f->in.stride + read.at, read.bytes},
                                 f->out.data->base + block_of(&f->out, peer).at + read.at));
}

static bool copy_stretch(const meeting *m, collective which, range stretch)
{
    const flow *const f = m->flow;
    const team *const t = f->team;
    const size_t share = givers_share(f, which);
    const range written = part_of((range){0, share}, stretch);
    const range read = part_of((range){share, f->longest - share}, stretch);
    for (int i = 1; i < t->ranks; i++)
        if (!copy_with(m, (t->rank + i) % t->ranks, written, read))
            return false;
    flow_copy_own(f, stretch);
    return true;
}

/* Between clusters of cores, two copies through memory are faster than one. */
static bool is_distant_pair(team *t)
{
    if (t->ranks != 2)
        return false;
    channel_sense_distance(&t->blocking, 1 - t->rank);
    return channel_is_distant(&t->blocking);
}

bool direct_copy(const flow *f, collective which, reach wanted)
{
    const step_number now = channel_steps(&f->team->blocking, 2);
    if (is_distant_pair(f->team))
        wanted &= THROUGH_HEAP;
    const reach ways = agree(f->team, now, notice_of(f, wanted));
    const meeting m = {f, now, ways & THROUGH_HEAP};
    bool able = ways;
    if (able) {
        /* An allgather reads its input once for each rank, so it goes in pieces that stay near.
         * In the heap, pieces keep memcpy from taking a slower way for long copies. */
        const bool cut = m.in_heap || which == ALLGATHER || which == ALLGATHERV;
        const size_t piece = cut ? 256 * KiB : f->longest;
        for (size_t at = 0; able && at < f->longest; at += piece)
            able = copy_stretch(&m, which, (range){at, piece});
        able = all_say(f->team, now + 1, able);
    }
    channel_finish(&f->team->blocking, now + 1);
    return able;
}

/* Large enough to hide a system call, and small enough to stay in the cache until it is written. */
#define PIECE_BYTES (128 * KiB)

/* A root has no result to write to others, so it has time for a longer slice. */
static range slice_of(const flow *f, int root)
{
    const size_t ranks = (size_t)f->team->ranks, me = (size_t)f->team->rank;
    const size_t grain = f->reducer->unit * CACHE_LINE;
    const size_t extra = root == NOBODY ? 0 : f->longest / ranks / ranks / grain * grain;
    const size_t each = round_up(divide_up(f->longest - extra, ranks), grain);
    return part_of((range){0, f->longest}, (range){me * each + (f->team->rank > root ? extra : 0),
                                                   each + (f->team->rank == root ? extra : 0)});
}

/* `space` has room for two pieces. */
static bool reduce_piece(const meeting *m, range piece, char *space)
{
    const flow *const f = m->flow;
    const team *const t = f->team;
    const char *const own = f->in.data->base + piece.at, *left = NULL;
    char *const target = f->givers.end ? f->out.data->base + piece.at : NULL;
    /* In place, the sum must not overwrite this rank's operand before its turn. */
    char *const sum = target && !(f->in_place && t->rank > 1) ? target : space + piece.bytes;
    for (int giver = 0; giver < t->ranks; giver++) {
        char *const fetched = left != sum && own != sum ? sum : space;
        const char *const operand = giver == t->rank ? own
                                    : m->in_heap
                                        ? heap_address(m, notice_from(m, giver)->in, piece.at)
                                        : fetched;
        if (giver != t->rank && !m->in_heap && !read_input(m, giver, piece, fetched))
            return false;
        if (left)
            combine(f->reducer, sum, left, operand, piece.bytes);
        left = left ? sum : operand;
    }
    for (int taker = f->takers.first; taker < f->takers.end; taker++)
        if (taker != t->rank && !write_output(m, taker, piece, sum))
            return false;
    if (target && target != sum)
        flow_deliver(f, piece, sum);
    return true;
}

status direct_reduce(const flow *f, int root, reach wanted)
{
    const step_number now = channel_steps(&f->team->blocking, 2);
    const range slice = slice_of(f, root);
    const size_t most = smaller(slice.bytes, PIECE_BYTES - PIECE_BYTES % f->reducer->unit);
    char *const space = malloc(2 * most + CACHE_LINE);
    status outcome = STATUS_PENDING;
    const reach ways = agree(f->team, now, notice_of(f, space ? wanted : UNREACHABLE));
    if (ways) {
        const meeting m = {f, now, ways & THROUGH_HEAP};
        bool able = true;
        for (size_t done = 0; able && done < slice.bytes; done += most)
            able = reduce_piece(&m, part_of(slice, (range){done, most}),
                                space + -(uintptr_t)space % CACHE_LINE);
        if (all_say(f->team, now + 1, able))
            outcome = STATUS_DONE;
        else if (!all_say(f->team, channel_steps(&f->team->blocking, 1), !f->in_place))
            outcome = STATUS_TRANSPORT_FAILED; /* some input is already overwritten */
    }
    channel_finish(&f->team->blocking, f->team->blocking.last_step);
    free(space);
    return outcome;
}
