/* The ranks cannot agree on a number of rounds, so all happens in one step. A giver's message has
 * a label for each taker, then each short block, and for each long one a pipe. A long block is
 * streamed through its pipe, or the taker fetches it by single copy. */
#include "node/pairwise.h"

#include "pool/remote.h"

enum { WIDEST_PIPE = 64 << 10, PIECES_IN_PIPE = 4 };

typedef struct {
    uint64_t bytes;
    uint32_t at;   /* in the message. A pipe's head lies just before */
    uint32_t room; /* of the pipe; 0 if the block is there whole */
} label;

typedef struct {
    _Atomic uint64_t given, taken;
    _Atomic uintptr_t source; /* where to fetch the block. The taker clears it if it cannot */
} pipe_head;

static label *label_for(const flow *f, char *message, int giver, int taker)
{
    return (label *)message + (f->personal ? among_others(taker, giver) : 0);
}

static bool overwrites_input(const flow *f)
{
    return f->personal && f->in.data == f->out.data;
}

/* Lays out the message and returns its size. With `message` NULL it only measures. */
ALWAYS_INLINE size_t lay_out(const flow *f, char *message, size_t room, bool *has_pipes)
{
    const int me = f->team->rank;
    size_t at = sizeof(label) * (f->personal ? (size_t)f->team->ranks - 1 : 1);
    for (int taker = f->takers.first; taker < f->takers.end; taker++) {
        if (taker == me)
            continue;
        const range block = block_of(&f->in, taker);
        /* Where data flows one way only, a pipe lets the two copies overlap. */
        const bool piped = block.bytes > (f->mutual ? room : room / PIECES_IN_PIPE);
        if (piped || block.bytes >= KiB)
            at = round_up(at + (piped ? sizeof(pipe_head) : 0), CACHE_LINE);
        if (message)
            *label_for(f, message, me, taker) =
                (label){block.bytes, (uint32_t)at, piped ? (uint32_t)room : 0};
        if (message && piped) {
            const bool lend =
                f->team->node->single_copy && !overwrites_input(f) &&
                block.bytes >= smaller(f->team->ranks == 2 ? 96 * KiB : 32 * KiB, 8 * room);
            *((pipe_head *)(message + at) - 1) = (pipe_head){
                .source = lend ? (uintptr_t)buffer_address(f->in.data, block.at, block.bytes) : 0};
        } else if (message) {
            buffer_read(f->in.data, block.at, block.bytes, message + at);
        }
        at += smaller(block.bytes, room);
        *has_pipes |= piped;
    }
    return *has_pipes ? larger(at, SHUTTLE_BYTES + 1) : at; /* the giver goes on using a pipe */
}

/* What is left for each block that is not empty, if all are long. */
static size_t room_per_block(const flow *f)
{
    enum { OVERHEAD = sizeof(label) + sizeof(pipe_head) + CACHE_LINE };
    _Static_assert(LARGEST_MESSAGE / LARGEST_TEAM - OVERHEAD >= PIECES_IN_PIPE, "no room");
    if (f->team->ranks == 2)
        return WIDEST_PIPE;
    size_t filled = 0;
    for (int taker = f->takers.first; taker < f->takers.end; taker++)
        filled += taker != f->team->rank && block_of(&f->in, taker).bytes;
    const size_t spare = LARGEST_MESSAGE - OVERHEAD * (size_t)f->team->ranks;
    const size_t room = smaller(spare / larger(filled, 1), WIDEST_PIPE);
    return room - room % (room >= KiB ? PIECES_IN_PIPE * CACHE_LINE : PIECES_IN_PIPE);
}

typedef enum { ENDED, STALLED, MOVED } progress;

/* Puts the next piece in the pipe to a taker. */
static progress feed(const flow *f, char *message, int taker)
{
    const label *const l = label_for(f, message, f->team->rank, taker);
    if (!l->room)
        return ENDED;
    pipe_head *const pipe = (pipe_head *)(message + l->at) - 1;
    const size_t given = atomic_load_explicit(&pipe->given, memory_order_relaxed);
    const size_t taken = atomic_load_explicit(&pipe->taken, memory_order_acquire);
    if (given == l->bytes || taken == l->bytes)
        return ENDED;
    const range piece = part_of(block_of(&f->in, taker), (range){given, l->room / PIECES_IN_PIPE});
    if (atomic_load(&pipe->source) || given + piece.bytes - taken > l->room)
        return STALLED;
    buffer_read(f->in.data, piece.at, piece.bytes, message + l->at + given % l->room);
    atomic_store_explicit(&pipe->given, given + piece.bytes, memory_order_release);
    return MOVED;
}

/* In place, a block may be overwritten only as far as it has been given. */
static size_t overwritable(const flow *f, char *message, int peer)
{
    if (!overwrites_input(f) || !message)
        return SIZE_MAX;
    const label *const l = label_for(f, message, f->team->rank, peer);
    const size_t given = l->room ? ((pipe_head *)(message + l->at) - 1)->given : l->bytes;
    return given == l->bytes ? SIZE_MAX : given;
}

static void fetch(const flow *f, int giver, pipe_head *pipe, size_t bytes)
{
    const range to = part_of(block_of(&f->out, giver), (range){0, bytes});
    char *const target = to.bytes ? buffer_address(f->out.data, to.at, to.bytes) : NULL;
    if (target && remote_read(f->team->processes[giver], pipe->source, target, to.bytes))
        atomic_store_explicit(&pipe->taken, bytes, memory_order_release);
    else
        atomic_store(&pipe->source, 0);
}

/* Takes the next piece from a giver's pipe, up to `limit` bytes into the block. */
static progress drain(const flow *f, char *message, int giver, size_t limit)
{
    const label *const l = label_for(f, message, giver, f->team->rank);
    if (!l->room)
        return ENDED;
    pipe_head *const pipe = (pipe_head *)(message + l->at) - 1;
    const size_t taken = atomic_load_explicit(&pipe->taken, memory_order_relaxed);
    if (taken == l->bytes)
        return ENDED;
    if (atomic_load(&pipe->source)) {
        fetch(f, giver, pipe, l->bytes);
        return MOVED;
    }
    const size_t given = atomic_load_explicit(&pipe->given, memory_order_acquire);
    const range piece = {taken, smaller(smaller(given, limit) - taken, l->room - taken % l->room)};
    if (!piece.bytes)
        return STALLED;
    flow_deliver(f, part_of(block_of(&f->out, giver), piece), message + l->at + taken % l->room);
    atomic_store_explicit(&pipe->taken, taken + piece.bytes, memory_order_release);
    return MOVED;
}

typedef struct {
    const flow *flow;
    step_number now;
    char *message; /* this rank's, if it has pipes */
    status outcome;
    bool emptied[LARGEST_TEAM]; /* by giver */
} transfer;

static progress take_from(transfer *t, int giver)
{
    const flow *const f = t->flow;
    channel *const c = &f->team->blocking;
    if (t->emptied[giver])
        return ENDED;
    if (!channel_has(c, giver, t->now))
        return STALLED;
    char *const message = channel_await(c, giver, t->now);
    const label *const l = label_for(f, message, giver, c->rank);
    const range block = block_of(&f->out, giver);
    const size_t limit = overwritable(f, t->message, giver);
    if (l->bytes > block.bytes)
        t->outcome = STATUS_TRUNCATED;
    if (!l->room && l->bytes > limit)
        return STALLED;
    if (!l->room)
        flow_deliver(f, part_of(block, (range){0, l->bytes}), message + l->at);
    const progress made = drain(f, message, giver, limit);
    t->emptied[giver] = made == ENDED;
    return made;
}

/* Gives every transfer a turn, and returns the most that any did. */
static progress visit_peers(transfer *t)
{
    const flow *const f = t->flow;
    progress most = ENDED;
    for (int i = 1, peer = f->team->rank; i < f->team->ranks; i++) {
        peer = peer + 1 < f->team->ranks ? peer + 1 : 0;
        const bool gives = t->message && f->takers.first <= peer && peer < f->takers.end;
        const progress fed = gives ? feed(f, t->message, peer) : ENDED;
        const bool takes = f->givers.first <= peer && peer < f->givers.end;
        const progress taken = takes ? take_from(t, peer) : ENDED;
        most = (progress)larger(most, larger(fed, taken));
    }
    return most;
}

/* Returns the message if it has pipes. */
static char *give(const flow *f, step_number now)
{
    channel *const c = &f->team->blocking;
    const size_t room = room_per_block(f);
    bool has_pipes = false;
    char *const message = channel_claim(c, now, lay_out(f, NULL, room, &has_pipes),
                                        team_ranks(f->team, f->takers.first, f->takers.end));
    lay_out(f, message, room, &has_pipes);
    channel_publish(c);
    return has_pipes ? message : NULL;
}

status pairwise(const flow *f)
{
    channel *const c = &f->team->blocking;
    transfer t; /* not cleared whole, which would cost more than a short message */
    t.flow = f;
    t.now = channel_steps(c, 1);
    t.message = has_others(f->takers, c->rank) ? give(f, t.now) : NULL;
    t.outcome = STATUS_DONE;
    for (int giver = f->givers.first; giver < f->givers.end; giver++) {
        t.emptied[giver] = false;
        channel_expect(c, giver, t.now);
    }
    flow_copy_own(f, (range){0, SIZE_MAX});
    unsigned turns = 0;
    for (progress made; (made = visit_peers(&t)) != ENDED;)
        if (made == STALLED)
            node_idle(c->node, &turns);
    channel_finish(c, t.now);
    return t.outcome;
}
