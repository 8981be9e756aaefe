/* Where the bytes of a datatype lie, in their packed order: a small tree, which is brought into its
 * simplest form as it is built. */
#pragma once

#include "base/arena.h"

typedef enum {
    SHAPE_RUN,    /* adjacent bytes */
    SHAPE_REPEAT, /* `count` times the `part`, `stride` apart */
    SHAPE_LIST,   /* `count` pieces */
    SHAPE_OPAQUE, /* only the host knows */
} shape_kind;

typedef struct shape {
    shape_kind kind;
    size_t size;      /* packed */
    ptrdiff_t offset; /* moves all of it. 0 in a part or a piece */
    size_t count;
    union {
        struct {
            const struct shape *part;
            ptrdiff_t stride;
        };
        struct {
            const struct shape_piece *pieces; /* and one more, which has only a start */
            size_t run;                       /* unless 0, every piece is a run of this length */
        };
    };
} shape;

typedef struct shape_piece {
    ptrdiff_t offset;
    size_t start;       /* the packed bytes before it */
    const shape *inner; /* NULL: a run */
} shape_piece;

static inline shape shape_shifted(shape s, ptrdiff_t by)
{
    s.offset += by;
    return s;
}

/* What is built from an opaque shape, or finds no room, is opaque. */
void shape_repeat(shape *s, size_t count, ptrdiff_t stride, arena *room);

typedef struct {
    shape_piece *pieces; /* NULL once the list is opaque */
    size_t count, size;
    ptrdiff_t run_end; /* of the last piece, if that is a run */
    arena *room;
} shape_list;

shape_list shape_list_begin(size_t most_pieces, arena *room);
void shape_list_add(shape_list *l, const shape *s, ptrdiff_t offset);
shape shape_list_end(const shape_list *l);

/* To a list that is not opaque. */
static inline void shape_list_add_run(shape_list *l, size_t bytes, ptrdiff_t offset)
{
    if (!bytes)
        return;
    if (offset != l->run_end)
        l->pieces[l->count++] = (shape_piece){offset, l->size, NULL};
    l->size += bytes;
    l->run_end = offset + (ptrdiff_t)bytes;
}

/* Of a shape that has bytes and is not opaque: its lowest one, and the end of its highest. */
typedef struct {
    ptrdiff_t low, high;
} shape_bounds;

shape_bounds shape_bounds_of(const shape *s);

/* True only if they differ in no more than their offsets. */
bool shapes_match(const shape *a, const shape *b);

/* The piece of a list that holds this packed byte. */
const shape_piece *shape_piece_at(const shape *list, size_t byte);
/* Where a packed byte lies. Sets *adjacent to the length of its run from there on. */
ptrdiff_t shape_place_of(const shape *s, size_t byte, size_t *adjacent);
