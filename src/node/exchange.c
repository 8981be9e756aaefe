#include "node/exchange.h"

enum { LARGEST_SLICE = 32 << 10 };

/* The reader starts one piece late, and each piece costs a flag. */
static size_t best_piece(const flow *f, size_t longest)
{
    if (f->team->node->crowded) /* there it costs a context switch */
        return LARGEST_MESSAGE;
    if (f->team->ranks == 2) /* few pieces, so that they go in shuttles */
        return f->mutual || longest > 64 * KiB ? 64 * KiB : 32 * KiB;
    return longest <= 32 * KiB    ? BRIEF_BYTES
           : longest <= 256 * KiB ? 16 * KiB
           : f->streams           ? 64 * KiB
                                  : 32 * KiB;
}

static size_t piece_for(const flow *f, size_t longest, bool personal)
{
    const size_t unit = f->reducer ? f->reducer->unit : 1;
    size_t piece = larger(best_piece(f, longest), unit);
    if (personal && f->team->ranks > 2)
        piece = smaller(piece, LARGEST_MESSAGE / (size_t)(f->team->ranks - 1));
    return unit & (unit - 1) ? piece - piece % unit : piece & ~(unit - 1);
}

size_t exchange_piece(const flow *f)
{
    return piece_for(f, f->longest, f->personal);
}

/* A barrier's empty message still has to be sent. A block that has run out does not. */
static bool is_spent(range part, range stretch)
{
    return !part.bytes && stretch.bytes;
}

/* A distant reader fetches from memory as fast as from this core, and the writer need not first win
 * back the ring's lines. A shuttle's lines are here already. */
static void fill(const flow *f, const channel *c, range part, char *message)
{
    if (part.bytes > BRIEF_BYTES && channel_is_distant(c) && !c->shuttle_bytes &&
        buffer_is_packed(f->in.data))
        copy_streaming(message, f->in.data->base + part.at, part.bytes);
    else
        buffer_read(f->in.data, part.at, part.bytes, message);
}

bool exchange_try_give(const flow *f, channel *c, step_number now, range stretch)
{
    const int me = c->rank;
    if (!has_others(f->takers, me))
        return true;
    const range mine = part_of(block_of(&f->in, me), stretch);
    if (!f->personal && is_spent(mine, stretch))
        return true;
    const size_t bytes = f->personal ? stretch.bytes * (size_t)(c->ranks - 1) : mine.bytes;
    char *const message =
        channel_try_claim(c, now, bytes, team_ranks(f->team, f->takers.first, f->takers.end));
    if (!message)
        return false;
    if (!f->personal)
        fill(f, c, mine, message);
    for (int taker = 0; f->personal && taker < c->ranks; taker++) {
        const range part = part_of(block_of(&f->in, taker), stretch);
        if (taker != me)
            fill(f, c, part, message + among_others(taker, me) * stretch.bytes);
    }
    channel_publish(c);
    return true;
}

bool exchange_can_take(const flow *f, const channel *c, step_number now, range stretch)
{
    for (int giver = f->givers.first; giver < f->givers.end; giver++)
        if (giver != c->rank && !is_spent(part_of(block_of(&f->out, giver), stretch), stretch) &&
            !channel_has(c, giver, now))
            return false;
    return true;
}

static const char *await_part(const flow *f, channel *c, int giver, step_number now, range stretch)
{
    const char *const message = channel_await(c, giver, now);
    return f->personal ? message + among_others(c->rank, giver) * stretch.bytes : message;
}

/* Combines `bytes` of every giver's part, from `skip` on, in rank order. */
static void fold_some(const flow *f, channel *c, step_number now, range stretch, size_t skip,
                      size_t bytes)
{
    _Alignas(CACHE_LINE) char own_space[LARGEST_UNIT], sum_space[LARGEST_UNIT];
    const size_t from = block_of(&f->in, c->rank).at + stretch.at + skip;
    const size_t to = block_of(&f->out, c->rank).at + stretch.at + skip;
    const char *own = buffer_address(f->in.data, from, bytes);
    char *const target = buffer_address(f->out.data, to, bytes);
    /* In place, the sum of the first two operands would overwrite a later one. */
    if (!own || (f->in_place && (c->rank > 1 || own != target))) {
        buffer_read(f->in.data, from, bytes, own_space);
        own = own_space;
    }
    char *const sum = target && !f->streams ? target : sum_space;
    const char *left = c->rank == 0 ? own : await_part(f, c, 0, now, stretch) + skip;
    for (int giver = 1; giver < f->givers.end; giver++, left = sum)
        combine(f->reducer, sum, left,
                giver == c->rank ? own : await_part(f, c, giver, now, stretch) + skip, bytes);
    if (left != target)
        flow_deliver(f, (range){to, bytes}, left);
}

static void fold(const flow *f, channel *c, step_number now, range stretch)
{
    const size_t bytes = f->givers.end ? part_of(block_of(&f->out, c->rank), stretch).bytes : 0;
    const size_t most =
        bytes <= LARGEST_UNIT ? bytes : LARGEST_UNIT - LARGEST_UNIT % f->reducer->unit;
    for (size_t skip = 0; skip < bytes; skip += most)
        fold_some(f, c, now, stretch, skip, smaller(most, bytes - skip));
}

static void collect_from(const flow *f, channel *c, int giver, step_number now, range stretch)
{
    stretch.bytes = smaller(stretch.bytes, channel_await_shorter(c, giver, now));
    const char *const message = channel_read(c, giver, now);
    flow_deliver(f, part_of(block_of(&f->out, giver), stretch),
                 f->personal ? message + among_others(c->rank, giver) * stretch.bytes : message);
}

/* Ranks begin with different givers, so that no outbox is read by all at once. */
static void collect(const flow *f, channel *c, step_number now, range stretch)
{
    flow_copy_own(f, stretch);
    const int count = f->givers.end - f->givers.first;
    for (int i = 0, giver = count > 1 ? c->rank : f->givers.first; i < count; i++) {
        const range part = part_of(block_of(&f->out, giver), stretch);
        if (giver != c->rank && !is_spent(part, stretch))
            collect_from(f, c, giver, now, stretch);
        giver = giver + 1 < count ? giver + 1 : 0;
    }
}

void exchange_take(const flow *f, channel *c, step_number now, range stretch)
{
    for (int giver = 0; f->givers.end - f->givers.first > 2 && giver < f->givers.end; giver++)
        channel_expect(c, giver, now);
    if (f->reducer)
        fold(f, c, now, stretch);
    else
        collect(f, c, now, stretch);
    channel_finish(c, now);
}

static void give(const flow *f, step_number now, range stretch)
{
    for (unsigned turns = 0; !exchange_try_give(f, &f->team->blocking, now, stretch);)
        node_idle(f->team->node, &turns);
}

/* Each round is given before the one before it is taken, so that nobody waits for a flag. */
void exchange(const flow *f)
{
    channel *const c = &f->team->blocking;
    const size_t piece = exchange_piece(f), rounds = exchange_rounds(f, piece);
    const step_number first = channel_steps(c, rounds);
    for (size_t round = 0; round <= rounds; round++) {
        if (round < rounds)
            give(f, first + round, exchange_stretch(f, piece, round));
        if (round > 0)
            exchange_take(f, c, first + round - 1, exchange_stretch(f, piece, round - 1));
    }
}

bool exchange_can_slice(const flow *f)
{
    return piece_for(f, f->longest, true) > 0;
}

/* Combines a stretch of the vector that is at most one piece for each rank. */
static void reduce_in_slices(const flow *f, range stretch)
{
    channel *const c = &f->team->blocking;
    const size_t slice = round_up(divide_up(stretch.bytes, (size_t)c->ranks), f->reducer->unit);
    flow sum = *f, share = *f;
    sum.in = (blocks){f->in.data, NULL, stretch.at, slice, slice, stretch.at + stretch.bytes};
    sum.givers = sum.takers = (rank_range){0, c->ranks};
    sum.personal = true;
    share.out = sum.in;
    share.out.data = f->out.data;
    share.reducer = NULL;

    _Alignas(CACHE_LINE) char space[LARGEST_SLICE];
    const buffer in_passing = packed_buffer(space);
    const range mine = block_of(&sum.in, c->rank);
    const bool has_output = f->givers.end > 0;
    sum.out = share.in = (blocks){.data = has_output ? f->out.data : &in_passing,
                                  .at = has_output ? mine.at : 0,
                                  .bytes = mine.bytes,
                                  .end = SIZE_MAX};

    const step_number now = channel_steps(c, 2);
    const range whole = {0, slice};
    give(&sum, now, whole);
    exchange_take(&sum, c, now, whole);
    give(&share, now + 1, whole);
    exchange_take(&share, c, now + 1, whole);
}

void exchange_sliced(const flow *f)
{
    const size_t most = LARGEST_SLICE - LARGEST_SLICE % f->reducer->unit;
    const size_t piece = smaller(piece_for(f, f->longest, true), most) * (size_t)f->team->ranks;
    for (size_t round = 0; round < exchange_rounds(f, piece); round++)
        reduce_in_slices(f, exchange_stretch(f, piece, round));
}
