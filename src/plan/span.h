/* A range of packed bytes in one of a rank's three buffers. */
#pragma once

#include "base/basics.h"

typedef enum { AREA_IN, AREA_OUT, AREA_SCRATCH, AREAS } area;

typedef struct {
    area area;
    size_t offset, bytes;
} span;

/* The part of `whole` that begins at `offset`, cut short where `whole` ends. */
static inline span subspan(span whole, size_t offset, size_t bytes)
{
    offset = smaller(offset, whole.bytes);
    return (span){whole.area, whole.offset + offset, smaller(bytes, whole.bytes - offset)};
}

static inline bool spans_overlap(span a, span b)
{
    return a.area == b.area && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes &&
           a.bytes && b.bytes;
}

static inline bool span_covers(span outer, span inner)
{
    return outer.area == inner.area && outer.offset <= inner.offset &&
           inner.offset + inner.bytes <= outer.offset + outer.bytes;
}

static inline bool spans_equal(span a, span b)
{
    return a.area == b.area && a.offset == b.offset && a.bytes == b.bytes;
}

/* A segment size of 0 means one piece. */
static inline size_t segment_count(span whole, size_t size)
{
    return whole.bytes ? 1 + (size ? (whole.bytes - 1) / size : 0) : 0;
}

/* Empty if there is no segment i, so "i - 1" needs no guard. The last one may be short. */
static inline span segment(span whole, size_t size, size_t i)
{
    if (i >= segment_count(whole, size))
        return subspan(whole, 0, 0);
    return size ? subspan(whole, i * size, size) : whole;
}
