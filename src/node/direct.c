#include "node/direct.h"

#include "pool/remote.h"

#include <stdlib.h>

typedef struct {
    uintptr_t in, out;
    bool able;
} notice;

static notice notice_of(const flow *f, bool able)
{
    return (notice){(uintptr_t)f->in.data->base + f->in.at, (uintptr_t)f->out.data->base,
                    able && buffer_is_packed(f->in.data) && buffer_is_packed(f->out.data)};
}

/* Every rank tells every other. Returns whether all are able. */
static bool all_agree(team *t, step_number now, notice mine)
{
    channel *const c = &t->blocking;
    *(notice *)channel_claim(c, now, sizeof mine, team_ranks(t, 0, t->ranks)) = mine;
    channel_publish(c);
    for (int rank = 0; rank < t->ranks; rank++)
        if (rank != t->rank)
            mine.able &= ((const notice *)channel_await(c, rank, now))->able;
    return mine.able;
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
static bool copy_with(const flow *f, int peer, const notice *theirs, range written, range read)
{
    const pid_t process = f->team->processes[peer];
    const int me = f->team->rank;
    const range given = part_of(block_of(&f->in, peer), written);
    const bool gives = f->takers.first <= peer && peer < f->takers.end;
    const bool takes = f->givers.first <= peer && peer < f->givers.end;
    return (!gives || remote_write(process, theirs->out + block_of(&f->out, me).at + written.at,
                                   f->in.data->base + given.at, given.bytes)) &&
           (!takes ||
            remote_read(process, theirs->in + (size_t)me * f->in.stride + read.at,
                        f->out.data->base + block_of(&f->out, peer).at + read.at, read.bytes));
}

static bool copy_stretch(const flow *f, collective which, step_number now, range stretch)
{
    team *const t = f->team;
    const size_t share = givers_share(f, which);
    const range written = part_of((range){0, share}, stretch);
    const range read = part_of((range){share, f->longest - share}, stretch);
    for (int i = 1; i < t->ranks; i++) {
        const int peer = (t->rank + i) % t->ranks;
        if (!copy_with(f, peer, channel_await(&t->blocking, peer, now), written, read))
            return false;
    }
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

bool direct_copy(const flow *f, collective which)
{
    const step_number now = channel_steps(&f->team->blocking, 2);
    bool able = all_agree(f->team, now, notice_of(f, !is_distant_pair(f->team)));
    if (able) {
        /* An allgather reads its input once for each rank, so it goes by pieces that stay cached.
         */
        const size_t piece = which == ALLGATHER || which == ALLGATHERV ? 256 * KiB : f->longest;
        for (size_t at = 0; able && at < f->longest; at += piece)
            able = copy_stretch(f, which, now, (range){at, piece});
        able = all_agree(f->team, now + 1, (notice){.able = able});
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
static bool reduce_piece(const flow *f, step_number now, range piece, char *space)
{
    team *const t = f->team;
    const char *const own = f->in.data->base + piece.at, *left = NULL;
    char *const target = f->givers.end ? f->out.data->base + piece.at : NULL;
    /* In place, the sum must not overwrite this rank's operand before its turn. */
    char *const sum = target && !(f->in_place && t->rank > 1) ? target : space + piece.bytes;
    for (int giver = 0; giver < t->ranks; giver++) {
        char *const fetched = left != sum && own != sum ? sum : space;
        const notice *const theirs = channel_await(&t->blocking, giver, now);
        if (giver != t->rank &&
            !remote_read(t->processes[giver], theirs->in + piece.at, fetched, piece.bytes))
            return false;
        const char *const operand = giver == t->rank ? own : fetched;
        if (left)
            combine(f->reducer, sum, left, operand, piece.bytes);
        left = left ? sum : operand;
    }
    for (int taker = f->takers.first; taker < f->takers.end; taker++) {
        const notice *const theirs = channel_await(&t->blocking, taker, now);
        if (taker != t->rank &&
            !remote_write(t->processes[taker], theirs->out + piece.at, sum, piece.bytes))
            return false;
    }
    if (target && target != sum)
        flow_deliver(f, piece, sum);
    return true;
}

status direct_reduce(const flow *f, int root)
{
    const step_number now = channel_steps(&f->team->blocking, 2);
    const range slice = slice_of(f, root);
    const size_t most = smaller(slice.bytes, PIECE_BYTES - PIECE_BYTES % f->reducer->unit);
    char *const space = malloc(2 * most + CACHE_LINE);
    status outcome = STATUS_PENDING;
    if (all_agree(f->team, now, notice_of(f, space))) {
        bool able = true;
        for (size_t done = 0; able && done < slice.bytes; done += most)
            able = reduce_piece(f, now, part_of(slice, (range){done, most}),
                                space + -(uintptr_t)space % CACHE_LINE);
        if (all_agree(f->team, now + 1, (notice){.able = able}))
            outcome = STATUS_DONE;
        else if (!all_agree(f->team, channel_steps(&f->team->blocking, 1),
                            (notice){.able = !f->in_place}))
            outcome = STATUS_TRANSPORT_FAILED; /* some input is already overwritten */
    }
    channel_finish(&f->team->blocking, f->team->blocking.last_step);
    free(space);
    return outcome;
}
