/* The ranks cannot agree on a number of rounds, so all happens in one step. A giver's message has
 * a label for each taker, then each short block, and for each long one a pipe. A long block is
 * streamed through its pipe, or the taker fetches it by single copy. */
#include "node/pairwise.h"

#include "node/brief.h"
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

static size_t single_copy_threshold(const transfer *t, size_t room)
{
    const flow *const f = t->flow;
    const processor *const p = f->team->node->processor;
    if (f->team->ranks > 2)
        return smaller(32 * KiB, 8 * room);
    /* Even where it is the slower way, it spares a taker the wait for a giver that is away. */
    if (f->team->node->crowded || (!f->mutual && t->channel != &f->team->blocking))
        return 96 * KiB;
    return larger(96 * KiB, f->mutual ? p->single_copy_both_ways : p->single_copy_one_way);
}

/* Lays out the message and returns its size. With `message` NULL it only measures. */
ALWAYS_INLINE size_t lay_out(const transfer *t, char *message, size_t room, bool *has_pipes)
{
    const flow *const f = t->flow;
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
            const bool lend = f->team->node->single_copy && !overwrites_input(f) &&
                              block.bytes >= single_copy_threshold(t, room);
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

/* Puts the next piece in the pipe to a taker. */
static transfer_state feed(const flow *f, char *message, int taker)
{
    const label *const l = label_for(f, message, f->team->rank, taker);
    if (!l->room)
        return TRANSFER_ENDED;
    pipe_head *const pipe = (pipe_head *)(message + l->at) - 1;
    const size_t given = atomic_load_explicit(&pipe->given, memory_order_relaxed);
    const size_t taken = atomic_load_explicit(&pipe->taken, memory_order_acquire);
    if (given == l->bytes || taken == l->bytes)
        return TRANSFER_ENDED;
    const range piece = part_of(block_of(&f->in, taker), (range){given, l->room / PIECES_IN_PIPE});
    if (atomic_load(&pipe->source) || given + piece.bytes - taken > l->room)
        return TRANSFER_STALLED;
    buffer_read(f->in.data, piece.at, piece.bytes, message + l->at + given % l->room);
    atomic_store_explicit(&pipe->given, given + piece.bytes, memory_order_release);
    return TRANSFER_MOVED;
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
static transfer_state drain(const flow *f, char *message, int giver, size_t limit)
{
    const label *const l = label_for(f, message, giver, f->team->rank);
    if (!l->room)
        return TRANSFER_ENDED;
    pipe_head *const pipe = (pipe_head *)(message + l->at) - 1;
    const size_t taken = atomic_load_explicit(&pipe->taken, memory_order_relaxed);
    if (taken == l->bytes)
        return TRANSFER_ENDED;
    if (atomic_load(&pipe->source)) {
        fetch(f, giver, pipe, l->bytes);
        return TRANSFER_MOVED;
    }
    const size_t given = atomic_load_explicit(&pipe->given, memory_order_acquire);
    const range piece = {taken, smaller(smaller(given, limit) - taken, l->room - taken % l->room)};
    if (!piece.bytes)
        return TRANSFER_STALLED;
    flow_deliver(f, part_of(block_of(&f->out, giver), piece), message + l->at + taken % l->room);
    atomic_store_explicit(&pipe->taken, taken + piece.bytes, memory_order_release);
    return TRANSFER_MOVED;
}

static transfer_state take_from(transfer *t, int giver)
{
    const flow *const f = t->flow;
    channel *const c = t->channel;
    if (c->peers[giver].emptied == t->now)
        return TRANSFER_ENDED;
    if (!channel_has(c, giver, t->now))
        return TRANSFER_STALLED;
    char *const message = channel_await(c, giver, t->now);
    const label *const l = label_for(f, message, giver, c->rank);
    const range block = block_of(&f->out, giver);
    const size_t limit = overwritable(f, t->message, giver);
    if (l->bytes > block.bytes)
        t->outcome = STATUS_TRUNCATED;
    if (!l->room && l->bytes > limit)
        return TRANSFER_STALLED;
    if (!l->room)
        flow_deliver(f, part_of(block, (range){0, l->bytes}), message + l->at);
    const transfer_state made = drain(f, message, giver, limit);
    if (made == TRANSFER_ENDED)
        c->peers[giver].emptied = t->now;
    return made;
}

transfer_state pairwise_advance(transfer *t)
{
    const flow *const f = t->flow;
    transfer_state most = TRANSFER_ENDED;
    for (int i = 1, peer = f->team->rank; i < f->team->ranks; i++) {
        peer = peer + 1 < f->team->ranks ? peer + 1 : 0;
        const bool gives = t->message && f->takers.first <= peer && peer < f->takers.end;
        const transfer_state fed = gives ? feed(f, t->message, peer) : TRANSFER_ENDED;
        const bool takes = f->givers.first <= peer && peer < f->givers.end;
        const transfer_state taken = takes ? take_from(t, peer) : TRANSFER_ENDED;
        most = (transfer_state)larger(most, larger(fed, taken));
    }
    if (most == TRANSFER_ENDED)
        channel_finish(t->channel, t->now);
    return most;
}

static bool try_publish(transfer *t)
{
    const flow *const f = t->flow;
    const size_t room = room_per_block(f);
    bool has_pipes = false;
    const size_t bytes = lay_out(t, NULL, room, &has_pipes);
    /* The giver reads its own pipes too. */
    const rank_range readers = has_pipes ? (rank_range){0, f->team->ranks} : f->takers;
    char *const message = channel_try_claim(t->channel, t->now, bytes,
                                            team_ranks(f->team, readers.first, readers.end));
    if (!message)
        return false;
    lay_out(t, message, room, &has_pipes);
    channel_publish(t->channel);
    t->message = has_pipes ? message : NULL;
    return true;
}

bool pairwise_try_give(transfer *t)
{
    const flow *const f = t->flow;
    if (has_others(f->takers, f->team->rank) && !try_publish(t))
        return false;
    for (int giver = f->givers.first; giver < f->givers.end; giver++)
        channel_expect(t->channel, giver, t->now);
    flow_copy_own(f, (range){0, SIZE_MAX});
    return true;
}

status pairwise(const flow *f)
{
    channel *const c = &f->team->blocking;
    transfer t = {f, c, channel_steps(c, 1), .outcome = STATUS_DONE};
    unsigned turns = 0;
    while (!pairwise_try_give(&t))
        node_idle(c->node, &turns);
    for (transfer_state made; (made = pairwise_advance(&t)) != TRANSFER_ENDED;)
        if (made == TRANSFER_STALLED)
            node_idle(c->node, &turns);
    return t.outcome;
}

static size_t listed_bytes(const listed_blocks *b, int peer)
{
    return (size_t)b->counts[peer] * b->element_bytes;
}

static char *listed_start(const listed_blocks *b, int peer)
{
    return b->base + (ptrdiff_t)b->places[peer] * (ptrdiff_t)b->element_bytes;
}

static void give_briefly(team *t, step_number now, const listed_blocks *in)
{
    const size_t others = (size_t)t->ranks - 1;
    label labels[FAN_IN];
    size_t at = others * sizeof(label);
    for (int taker = 0; taker < t->ranks; taker++) {
        const size_t bytes = listed_bytes(in, taker);
        if (taker == t->rank)
            continue;
        at = bytes >= KiB ? round_up(at, CACHE_LINE) : at;
        labels[among_others(taker, t->rank)] = (label){bytes, (uint32_t)at, 0};
        at += bytes;
    }
    char *const message = channel_claim(&t->blocking, now, at, team_ranks(t, 0, t->ranks));
    for (int taker = 0; taker < t->ranks; taker++) {
        if (taker == t->rank)
            continue;
        const size_t i = among_others(taker, t->rank);
        const label l = ((label *)message)[i] = labels[i];
        if (l.bytes)
            copy_briefly(message + l.at, listed_start(in, taker), l.bytes);
    }
    channel_publish(&t->blocking);
}

/* Returns whether the block fitted. One in a pipe cannot, and its giver is told to stop. */
static bool take_briefly(channel *c, step_number now, int giver, const listed_blocks *out)
{
    char *const message = channel_await(c, giver, now);
    const label l = ((const label *)message)[among_others(c->rank, giver)];
    const size_t room = listed_bytes(out, giver);
    if (l.room)
        atomic_store(&((pipe_head *)(message + l.at) - 1)->taken, l.bytes);
    else if (room)
        copy_briefly(listed_start(out, giver), message + l.at, smaller(l.bytes, room));
    return l.bytes <= room;
}

status pairwise_briefly(team *t, const listed_blocks *in, const listed_blocks *out)
{
    _Static_assert(LARGEST_MESSAGE / FAN_IN > 2 * BRIEF_BYTES, "brief blocks need no pipe");
    channel *const c = &t->blocking;
    const step_number now = channel_steps(c, 1);
    c->block_bytes = 0;
    if (t->ranks > 1)
        give_briefly(t, now, in);
    const size_t own = smaller(listed_bytes(in, t->rank), listed_bytes(out, t->rank));
    if (own)
        copy_briefly(listed_start(out, t->rank), listed_start(in, t->rank), own);
    bool fitted = true;
    for (int i = 1; i < t->ranks; i++)
        fitted &= take_briefly(c, now, t->rank + i - (t->rank + i < t->ranks ? 0 : t->ranks), out);
    channel_finish(c, now);
    return fitted ? STATUS_DONE : STATUS_TRUNCATED;
}
