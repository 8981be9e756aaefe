/* Processors differ in which way of copying is fastest. */
#pragma once

#include "base/basics.h"

typedef struct {
    /* Between two ranks, the blocks from which single copy pays for its handshakes and system
     * calls: where data flows one way, both ways, or into a sum. */
    size_t single_copy_one_way, single_copy_both_ways, single_copy_sum;
    /* From here on, the caches would be emptied for an output that they cannot keep. */
    size_t streaming_bytes;
    /* The cores come in clusters with a cache each. Within a cluster a copy is fastest through that
     * cache, and between clusters through memory. */
    bool clustered;
    /* The C library's copy fetches another core's lines faster than a loop of vectors does. */
    bool fetches_by_memcpy;
} processor;

typedef enum {
    USUAL_PROCESSOR,
    SKYLAKE_SERVER,
    EARLY_ZEN,
    LATER_ZEN,
    PROCESSOR_KINDS
} processor_kind;

extern const processor processors[PROCESSOR_KINDS];

const processor *this_processor(void);

/* Reads a word that another core has written. True if it came from beyond this core's cluster. */
bool is_slow_to_fetch(const volatile void *word);
