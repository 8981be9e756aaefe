/* One message with several of a sender's blocks. It has a *section* for each receiver, which a
 * relay passes on as it is: a head, a label for each block, and then those blocks that are
 * enclosed. The others follow as messages of their own.
 *
 * An allgather's envelope has its one block in the first section. The others only name receivers.
 */
#pragma once

#include "core/edge_blocks.h"
#include "core/relays.h"

typedef struct {
    uint64_t bytes : 63, is_enclosed : 1;
} block_label;

typedef struct {
    int32_t sender, receiver;
    uint32_t count, bytes; /* labels, and the length of all of the section */
    block_label labels[];
} section;

_Static_assert(sizeof(section) == SECTION_BYTES && sizeof(block_label) == BLOCK_LABEL_BYTES,
               "relays reserve room for these");

static inline size_t header_bytes(int blocks)
{
    return SECTION_BYTES + (size_t)blocks * BLOCK_LABEL_BYTES;
}

static inline size_t enclosed_bytes(size_t bytes)
{
    return round_up(bytes, BLOCK_LABEL_BYTES);
}

static inline const char *section_data(const section *s)
{
    return (const char *)(s->labels + s->count);
}

static inline const section *section_after(const section *s)
{
    return (const section *)((const char *)s + s->bytes);
}

/* Writes the envelope for a destination, and with `relays` for all whose relay that is. It encloses
 * up to `capacity` bytes. Returns its length, which with `to` NULL it only measures. */
size_t envelope_write(char *to, const call *c, const partner *destination, bool relays,
                      size_t capacity);
