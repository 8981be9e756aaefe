/* What each flat algorithm costs, in the manner of LogGP. */
#pragma once

#include "algorithms/catalogue.h"
#include "base/duration.h"

/* What a processor takes for a local step of a plan, and for a byte. */
#define STEP_TIME (60 * NANOSECOND)
#define COPY_PER_BYTE (50 * PICOSECOND)
#define REDUCE_PER_BYTE (50 * PICOSECOND)

/* The ranks that an algorithm runs among, their link, and what they have to move. */
typedef struct {
    duration latency, overhead, per_byte;
    size_t eager;
    size_t crowd;      /* how many ranks share a link when all send far */
    size_t ring_crowd; /* and when all send to the next rank */
    size_t ranks;
    size_t bytes; /* of the vector, or of a block */
    size_t odd;   /* this many blocks have a byte more */
    size_t radix, fanout, window;
    size_t segment; /* 0: one piece */
    bool reduces;
    bool is_stream; /* the link is TCP */
} setting;

/* The time is lead + work. When runs follow each other closely, only the first pays its lead. */
typedef struct {
    duration lead, work;
    size_t scratch, peers; /* the most at any rank */
} estimate;

typedef estimate formula(const setting *s);

/* NULL if the algorithm has none. */
formula *formula_of(const algorithm *a);

/* Steps in which the radix multiplies 1 up to at least n. */
static inline size_t levels_to(size_t n, size_t radix)
{
    size_t levels = 0;
    for (size_t reach = 1; reach < n; reach *= radix)
        levels++;
    return levels;
}

/* How many pieces of at most `size` bytes, and at least one. A size of 0 means no limit. */
static inline size_t piece_count(size_t bytes, size_t size)
{
    return size && bytes > size ? divide_up(bytes, size) : 1;
}
