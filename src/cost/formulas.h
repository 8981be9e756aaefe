/* What each flat algorithm costs, in the manner of LogGP. */
#pragma once

#include "algorithms/catalogue.h"

/* Seconds that a processor takes for a local step of a plan, and for a byte. */
#define STEP_SECONDS 60e-9
#define COPY_SECONDS_PER_BYTE 0.05e-9
#define REDUCE_SECONDS_PER_BYTE 0.05e-9

/* The ranks that an algorithm runs among, their link, and what they have to move. */
typedef struct {
    double latency, overhead, per_byte, eager;
    double crowd;      /* how many ranks share a link when all send far */
    double ring_crowd; /* and when all send to the next rank */
    int ranks;
    double bytes; /* of the vector, or of a block */
    bool reduces;
    int radix, fanout, window;
    double segment; /* 0: one piece */
    bool is_stream; /* the link is TCP */
} setting;

/* Seconds are lead + work. When runs follow each other closely, only the first pays its lead. */
typedef struct {
    double lead, work;
    double scratch, peers; /* the most at any rank */
} estimate;

typedef estimate formula(const setting *s);

/* NULL if the algorithm has none. */
formula *formula_of(const algorithm *a);

/* Steps in which the radix multiplies 1 up to at least n. */
int levels_to(int n, int radix);

/* How many pieces of at most `size` bytes, and at least one. A size of 0 means no limit. */
static inline double piece_count(double bytes, double size)
{
    return size > 0 && bytes > size ? (double)(uint64_t)((bytes - 1) / size) + 1 : 1;
}

static inline double greater(double a, double b)
{
    return a > b ? a : b;
}

static inline double lesser(double a, double b)
{
    return a < b ? a : b;
}
