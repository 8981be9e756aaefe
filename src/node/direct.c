#include "node/direct.h"

#include "pool/remote.h"

typedef struct {
    uintptr_t in, out;
    bool able;
} notice;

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
    /* A root has its own block to copy too, and is left with this much for each other rank. */
    const size_t roots = block >= 32 * KiB && block <= 256 * KiB && ranks == 2 ? block / 4 : 0;
    if (which == SCATTER)
        return roots;
    return which == GATHER ? block - roots : block;
}

static bool copy_with(const flow *f, int peer, const notice *theirs, size_t share, bool collects)
{
    const pid_t process = f->team->processes[peer];
    const size_t block = f->longest, mine = (size_t)f->team->rank * block;
    const bool gives = f->takers.first <= peer && peer < f->takers.end;
    const bool takes = f->givers.first <= peer && peer < f->givers.end;
    return (!gives || remote_write(process, theirs->out + (collects ? mine : 0),
                                   f->in.data->base + block_of(&f->in, peer).at, share)) &&
           (!takes ||
            remote_read(process, theirs->in + (f->personal ? mine : 0) + share,
                        f->out.data->base + block_of(&f->out, peer).at + share, block - share));
}

bool direct_copy(const flow *f, collective which, int root)
{
    team *const t = f->team;
    channel *const c = &t->blocking;
    const step_number now = channel_steps(c, 2);
    bool able =
        all_agree(t, now,
                  (notice){(uintptr_t)f->in.data->base + f->in.at, (uintptr_t)f->out.data->base,
                           buffer_is_packed(f->in.data) && buffer_is_packed(f->out.data)});
    if (able) {
        const size_t share = givers_share(f, which);
        for (int i = 1; i < t->ranks && able; i++) {
            const int peer = (t->rank + i) % t->ranks;
            if (root == NOBODY || root == peer || root == t->rank)
                able = copy_with(f, peer, channel_await(c, peer, now), share, f->out.stride > 0);
        }
        flow_copy_own(f, (range){0, f->longest});
        able = all_agree(t, now + 1, (notice){.able = able});
    }
    channel_finish(c, now + 1);
    return able;
}
