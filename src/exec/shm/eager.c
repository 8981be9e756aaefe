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
    return (size_t)b->counts[rank] * b->element_bytes;
}

static char *listed_start(const listed_blocks *b, int rank)
{
    return b->base + (ptrdiff_t)b->places[rank] * (ptrdiff_t)b->element_bytes;
}

/* A pair needs no table. */
static void send_listed(team *t, channel_call k, const listed_blocks *in)
{
    _Static_assert(LARGEST_MESSAGE / FAN_IN > 2 * EAGER_BYTES, "brief blocks fit one message");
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
static bool receive_listed(channel_call k, int sender, const listed_blocks *out)
{
    const size_t room = listed_bytes(out, sender);
    const message m = room ? eager_read(k, sender) : (message){0};
    if (!m.data)
        return true;
    const table_entry entry =
        k.channel->ranks > 2 ? ((const table_entry *)m.data)[among_others(k.channel->rank, sender)]
                             : (table_entry){.block_bytes = message_block_bytes(m)};
    if (entry.block_bytes <= room)
        copy_eagerly(listed_start(out, sender), m.data + entry.at, entry.block_bytes);
    return entry.block_bytes <= room;
}

/* All that is sent has been copied before anything is written, so the buffers may overlap. */
status eager_alltoallv(team *t, const listed_blocks *in, const listed_blocks *out)
{
    channel *const c = &t->blocking;
    if (c->failure != STATUS_DONE)
        return c->failure;
    const channel_call k = channel_begin(c, ALLTOALLV, 0, 0);
    if (t->ranks > 1)
        send_listed(t, k, in);
    const size_t own = listed_bytes(in, t->rank), room = listed_bytes(out, t->rank);
    bool fitted = own <= room || !room;
    if (own && own <= room)
        memmove(listed_start(out, t->rank), listed_start(in, t->rank), own);
    for (int i = 1; i < t->ranks; i++)
        fitted &= receive_listed(k, t->rank + i - (t->rank + i < t->ranks ? 0 : t->ranks), out);
    channel_end(c);
    return fitted ? c->failure : STATUS_TRUNCATED;
}
