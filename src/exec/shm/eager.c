#include "exec/shm/eager.h"

#include "algorithms/shm/stream.h"

char *eager_wait_to_claim(channel_call k, size_t bytes, audience readers)
{
    char *data;
    k.channel->awaited = NOBODY;
    for (unsigned turns = 0;
         !(data = channel_claim_slowly(k.channel, k.first, bytes, readers, EAGER_WINDOW)) &&
         k.channel->failure == STATUS_DONE;)
        channel_idle(k.channel, false, &turns);
    return data;
}

message eager_wait_to_read(channel_call k, int sender)
{
    message m;
    for (unsigned turns = 0;
         !(m = channel_read(&k, sender, 0)).data && k.channel->failure == STATUS_DONE;)
        channel_idle(k.channel, true, &turns);
    return m;
}

static size_t listed_bytes(const listed_blocks *b, int rank)
{
    return (b->counts ? (size_t)b->counts[rank] : 1) * b->element_bytes;
}

static char *listed_start(const listed_blocks *b, int rank)
{
    return b->counts ? b->base + (ptrdiff_t)b->places[rank] * (ptrdiff_t)b->element_bytes : b->base;
}

/* A pair needs no table. */
static void send_listed(team *t, channel_call k, const listed_blocks *in)
{
    _Static_assert(LARGEST_MESSAGE / FAN_IN > 2 * EAGER_BYTES, "eager blocks fit one message");
    const size_t entries = t->ranks > 2 ? (size_t)t->ranks - 1 : 0;
    table_entry table[FAN_IN];
    size_t at = entries * sizeof *table;
    for (int rank = 0; rank < t->ranks; rank++) {
        const size_t bytes = listed_bytes(in, rank);
        if (rank == t->rank)
            continue;
        at = place_in_message(at, bytes, false);
        table[among_others(rank, t->rank)] = (table_entry){bytes, (uint32_t)at, EAGER_BYTES, false};
        at += bytes;
    }
    char *const data = eager_claim(k, at, team_ranks(t, 0, t->ranks));
    if (!data)
        return;
    for (size_t i = 0; i + 1 < (size_t)t->ranks; i++) {
        if (entries)
            ((table_entry *)data)[i] = table[i];
        if (table[i].block_bytes)
            copy_eagerly(data + table[i].at, listed_start(in, (int)i + ((int)i >= t->rank)),
                         table[i].block_bytes);
    }
    channel_publish(&k, entries ? 0 : at, false);
}

/* Returns whether the block fitted. */
static bool receive_listed(channel_call k, int sender, bool has_table, const listed_blocks *out)
{
    const size_t room = listed_bytes(out, sender);
    const message m = room ? eager_read(k, sender) : (message){0};
    if (!m.data)
        return true;
    const table_entry entry =
        has_table ? ((const table_entry *)m.data)[among_others(k.channel->rank, sender)]
                  : (table_entry){.block_bytes = message_block_bytes(m)};
    if (entry.block_bytes <= room)
        fetch_eagerly(listed_start(out, sender), m.data + entry.at, entry.block_bytes);
    return entry.block_bytes <= room;
}

static void send_one(channel_call k, const listed_blocks *in, audience readers)
{
    char *const data = eager_claim(k, in->element_bytes, readers);
    if (!data)
        return;
    copy_eagerly(data, in->base, in->element_bytes);
    channel_publish(&k, in->element_bytes, false);
}

/* All that is sent has been copied before anything is written, so the buffers may overlap. */
status eager_run_listed(team *t, collective which, int root, const listed_blocks *in,
                        const listed_blocks *out)
{
    channel *const c = &t->blocking;
    if (c->failure != STATUS_DONE)
        return c->failure;
    const coll_traits *const traits = traits_of(which);
    const bool from_root = traits->direction == ROOT_TO_ALL,
               to_root = traits->direction == ALL_TO_ROOT;
    const bool at_root = t->rank == root, has_table = traits->personal && t->ranks > 2;
    const channel_call k = channel_begin(c, which, (unsigned)root, 0);
    if (t->ranks > 1 && traits->personal && (at_root || !from_root))
        send_listed(t, k, in);
    else if (t->ranks > 1 && !traits->personal && !(at_root && to_root))
        send_one(k, in, team_ranks(t, to_root ? root : 0, to_root ? root + 1 : t->ranks));
    bool fitted = true;
    if (at_root || (!from_root && !to_root)) {
        const size_t own = listed_bytes(in, t->rank), room = listed_bytes(out, t->rank);
        fitted = own <= room || !room;
        if (own && own <= room)
            memmove(listed_start(out, t->rank), listed_start(in, t->rank), own);
        for (int i = 1; i < t->ranks && !from_root; i++)
            fitted &= receive_listed(k, t->rank + i - (t->rank + i < t->ranks ? 0 : t->ranks),
                                     has_table, out);
    } else if (from_root) {
        fitted = receive_listed(k, root, has_table, out);
    }
    channel_end(c);
    return fitted ? c->failure : STATUS_TRUNCATED;
}
