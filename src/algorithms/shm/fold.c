/* Every receiver reads every sender's operand and combines them in rank order, a fragment at a
 * time. One step of latency, but each receiver does all the work. With no data it is a barrier. */
#include "algorithms/shm/shm.h"

/* Fragments are combined in batches that stay in the cache. */
enum { BATCH_BYTES = LARGEST_UNIT, BYTES_ON_STACK = 1024 };

static progress send(transfer *x)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank;
    if (!has_others(f->receivers, me))
        return ENDED;
    const size_t fragment = fragment_bytes(x, f->longest, f->personal);
    const size_t each = fragment_of((range){0, f->longest}, fragment, x->sent).bytes;
    char *const message =
        transfer_claim(x, x->sent, f->personal ? each * ((size_t)f->team->ranks - 1) : each,
                       team_ranks(f->team, f->receivers.first, f->receivers.end));
    if (!message)
        return STALLED;
    for (int rank = 0; rank < (f->personal ? f->team->ranks : 1); rank++)
        if (rank != me || !f->personal)
            flow_fill(f, x->call.channel, fragment_of(block_of(&f->in, rank), fragment, x->sent),
                      message + among_others(rank, me) * each);
    channel_publish(&x->call, f->longest, false);
    return ++x->sent * fragment < f->longest ? MOVED : ENDED;
}

static const char *operand_of(transfer *x, int sender, size_t each)
{
    const flow *const f = &x->flow;
    const char *const message = channel_read(&x->call, sender, x->received).data;
    return f->personal ? message + among_others(f->team->rank, sender) * each : message;
}

/* `part` is counted from the start of the block, and the round's `fragment` too. */
static void fold_batch(transfer *x, range fragment, range part, bool streams)
{
    const flow *const f = &x->flow;
    const int me = f->team->rank;
    const size_t from = block_of(&f->in, me).at + part.at, skip = part.at - fragment.at;
    const char *own = buffer_address(f->in.data, from, part.bytes);
    char *const target = buffer_address(f->out.data, part.at, part.bytes);
    /* In place, the sum of the first two operands would overwrite a later one. */
    const bool saves_own = !own || (f->in_place && (me > 1 || own != target));
    const bool sums_aside = !target || streams;
    _Alignas(CACHE_LINE) char stack[2 * BYTES_ON_STACK];
    const size_t room = part.bytes <= BYTES_ON_STACK ? BYTES_ON_STACK : BATCH_BYTES;
    char *const space =
        room > BYTES_ON_STACK && (saves_own || sums_aside) ? transfer_scratch(x) : stack;
    if (!space)
        return;
    if (saves_own) {
        flow_read(f, (range){from, part.bytes}, space);
        own = space;
    }
    char *const sum = sums_aside ? space + room : target;
    const char *left = me == 0 ? own : operand_of(x, 0, fragment.bytes) + skip;
    for (int sender = 1; sender < f->senders.end; sender++, left = sum)
        flow_combine(f, sum, left,
                     sender == me ? own : operand_of(x, sender, fragment.bytes) + skip, part.bytes);
    if (streams && target && left != target)
        copy_streaming(target, left, part.bytes);
    else if (left != target)
        flow_deliver(f, part, left);
}

static progress receive(transfer *x)
{
    const flow *const f = &x->flow;
    if (!f->senders.end)
        return ENDED;
    if ((f->in_place && x->is_sending && x->sent <= x->received) ||
        !transfer_has_all(x, f->senders, x->received))
        return STALLED;
    if (!f->longest)
        return ENDED;
    const size_t most = fragment_bytes(x, f->longest, f->personal);
    const range fragment = fragment_of((range){0, f->longest}, most, x->received);
    const range mine = part_of(block_of(&f->out, f->team->rank), fragment);
    const size_t batch =
        mine.bytes <= BATCH_BYTES ? mine.bytes : BATCH_BYTES - BATCH_BYTES % f->reducer->unit;
    const store_trial t = f->may_stream && mine.bytes && f->senders.end > 1
                              ? store_trial_begin(OF_SUM, f->collective, f->longest)
                              : (store_trial){0};
    for (size_t i = 0; i * batch < mine.bytes; i++)
        fold_batch(x, fragment, fragment_of(mine, batch, i), t.heat.by_rival);
    store_trial_end(&t, mine.bytes);
    if (x->call.channel->failure != STATUS_DONE)
        return STALLED;
    return transfer_end_round(x, x->received, fragment.at + fragment.bytes == f->longest);
}

static estimate flat_fold_cost(const setting *s)
{
    const coll_traits *const t = traits_of(s->collective);
    const distance far = widest_distance(s);
    const size_t others = s->ranks - 1, readers = t->direction == ALL_TO_ROOT ? 1 : others;
    const size_t sharers = t->personal || readers == 1 ? 1 : cache_sharers(s);
    const size_t sent = t->personal ? others : 1, each = smaller(s->bytes, LARGEST_MESSAGE / sent);
    const uint64_t reading =
        others * piece_count(s->bytes, each) * read_time(far, share_of(each, sent), sharers);
    return taking(flag_time(far, readers) + sent * s->bytes * byte_time(IN_CACHE) +
                  larger(reading, fabric_time(s, others * readers * s->bytes / sharers)));
}

static bool has_room_for_each(const problem *x)
{
    return is_on_node(x) && x->unit * (size_t)x->ranks <= LARGEST_MESSAGE;
}

static const condition when_roomy = {"on one node, if 128k hold an element for each rank",
                                     has_room_for_each};
const condition when_on_node = {"on one node", is_on_node};
const shm_steps fold_steps = {send, receive, .protocol = 0};

SHM_ALGORITHM(BARRIER, fold, fold_steps, flat_fold_cost, on_node);
SHM_ALGORITHM(REDUCE, fold, fold_steps, flat_fold_cost, on_node, FRAGMENT(0));
SHM_ALGORITHM(ALLREDUCE, fold, fold_steps, flat_fold_cost, on_node, FRAGMENT(0));
SHM_ALGORITHM(REDUCE_SCATTER, fold, fold_steps, flat_fold_cost, roomy, FRAGMENT(0));
SHM_ALGORITHM(REDUCE_SCATTER_BLOCK, fold, fold_steps, flat_fold_cost, roomy, FRAGMENT(0));
SHM_ALGORITHM(SCAN, fold, fold_steps, flat_fold_cost, on_node, FRAGMENT(0));
SHM_ALGORITHM(EXSCAN, fold, fold_steps, flat_fold_cost, on_node, FRAGMENT(0));
