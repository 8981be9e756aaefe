/* The figures that the cost model knows a link by. None is ever measured in a job, so they are the
 * same on all ranks and from run to run. */
#pragma once

#include "base/duration.h"
#include "base/text.h"
#include "select/link_facts.h"

typedef enum { LINK_AUTO, LINK_TCP, LINK_FABRIC, LINK_MEMORY, LINK_KINDS } link_kind;

/* In a preference, a zero stands for the built-in value, so all zeros leaves everything to Tutti.
 */
typedef struct {
    link_kind kind;
    uint64_t latency;   /* nanoseconds from the end of a send to the start of its receive */
    uint64_t overhead;  /* nanoseconds of processor time for a message, at each end */
    uint64_t bandwidth; /* bits a second in each direction, shared by the ranks of a node */
    size_t eager;       /* a longer message waits a round trip for its receiver */
} link_model;

static inline duration link_per_byte(const link_model *link)
{
    return (uint64_t)(8 * SECOND) / link->bandwidth;
}

/* By kind. LINK_MEMORY is the host's messages within a node. */
extern const link_model built_in_links[LINK_KINDS];

/* The link between these nodes, with every figure filled in. With no placement, that of memory.
 * A preference that names a kind of link sets aside all that Linux tells. */
link_model link_between(const placement *where, const link_model *preference);

/* Reads "KIND", "KIND:KEY=VALUE,..." or "KEY=VALUE,...", such as
 * "tcp:latency=30us,bandwidth=10Gbit, eager=64k". The kinds are auto, tcp, fabric and memory. */
bool link_parse(const char *text, link_model *preference, error_text *why);

typedef struct {
    char text[128];
} link_text;

/* One spelling for each meaning, which link_parse reads back. */
link_text link_format(const link_model *preference);

/* On a slow link, the answer to a long message's handshake waits behind other data. Segments need
 * none. This is their size for data that only travels in them, or 0 where they do not pay. */
size_t link_segment(const link_model *link);
