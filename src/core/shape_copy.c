#include "core/shape_copy.h"

#include "core/kernels/copy.h"

#include <stdlib.h>

/* An address, or a distance, on each side of a copy. */
typedef struct {
    intptr_t to, from;
} pair;

typedef struct {
    size_t count;
    pair step;
} loop;

static const loop ONCE = {.count = 1};

/* The distance on each side, of what is so far away in the user's memory and in packed order. */
static inline pair apart(copy_way way, ptrdiff_t in_memory, size_t packed)
{
    return (pair){way == PACK ? (intptr_t)packed : in_memory,
                  way == UNPACK ? (intptr_t)packed : in_memory};
}

static inline pair plus(pair a, pair b)
{
    return (pair){a.to + b.to, a.from + b.from};
}

static inline pair times(pair a, size_t n)
{
    return (pair){a.to * (intptr_t)n, a.from * (intptr_t)n};
}

/* ---- Runs ---- */

/* Copies from `width` to twice as many bytes, by moves of a constant length. Width 0 is any. */
ALWAYS_INLINE void copy_ends(pair at, size_t bytes, size_t width)
{
    char *const to = (char *)at.to;
    const char *const from = (const char *)at.from;
    if (!width) {
        copy_bytes(to, from, bytes);
        return;
    }
    memcpy(to, from, width);
    if (!__builtin_constant_p(bytes) || bytes != width)
        memcpy(to + bytes - width, from + bytes - width, width);
}

/* A call of memcpy takes longer than a short run does. */
#define BY_WIDTH(bytes, copy)          \
    ((bytes) == 8    ? copy(8, 8)      \
     : (bytes) == 4  ? copy(4, 4)      \
     : (bytes) == 16 ? copy(16, 16)    \
     : (bytes) > 128 ? copy(bytes, 0)  \
     : (bytes) > 64  ? copy(bytes, 64) \
     : (bytes) > 32  ? copy(bytes, 32) \
     : (bytes) > 16  ? copy(bytes, 16) \
     : (bytes) > 8   ? copy(bytes, 8)  \
     : (bytes) > 4   ? copy(bytes, 4)  \
     : (bytes) > 1   ? copy(bytes, 2)  \
                     : copy(1, 1))

ALWAYS_INLINE void copy_run(pair at, size_t bytes)
{
#define ONE(length, width) copy_ends(at, length, width)
    BY_WIDTH(bytes, ONE);
}

ALWAYS_INLINE void copy_grid_by(pair at, loop outer, loop inner, size_t bytes, size_t width)
{
    for (; outer.count > 0; outer.count--, at = plus(at, outer.step)) {
        pair run = at;
        for (size_t n = inner.count; n > 0; n--, run = plus(run, inner.step))
            copy_ends(run, bytes, width);
    }
}

/* The processor's prefetcher loses track at each gap, and short runs leave it no time to recover.
 * So a scout goes ahead. */
enum { SCOUT_BYTES = 2 << 10 };

static void copy_grid_scouted(pair at, const loop *outer, const loop *inner, size_t bytes)
{
    pair row = at, scout = at;
    size_t scouted = 0, left = outer->count * inner->count, lead = SCOUT_BYTES / bytes;
    for (size_t i = 0; i < outer->count; i++, at = plus(at, outer->step))
        for (size_t k = 0; k < inner->count; k++) {
            for (lead++; lead > 0 && left > 0; lead--, left--) {
                for (size_t line = 0; line < bytes; line += CACHE_LINE)
                    __builtin_prefetch((const char *)scout.from + line, 0, 2);
                prefetch_to_write((const char *)scout.to, bytes);
                scouted = scouted + 1 < inner->count ? scouted + 1 : 0;
                scout = scouted ? plus(scout, inner->step) : (row = plus(row, outer->step));
            }
            copy_ends(plus(at, times(inner->step, k)), bytes, 0);
        }
}

static void copy_grid(pair at, const loop *outer, const loop *inner, size_t bytes)
{
#define GRID(length, width) copy_grid_by(at, *outer, *inner, length, width)
    if (bytes > 2 * CACHE_LINE && bytes <= SCOUT_BYTES &&
        outer->count * inner->count * bytes > 2 * SCOUT_BYTES)
        copy_grid_scouted(at, outer, inner, bytes);
    else
        BY_WIDTH(bytes, GRID);
}

ALWAYS_INLINE void copy_indexed_by(copy_way way, pair at, const shape_piece *p,
                                   const shape_piece *end, size_t bytes, size_t width)
{
    for (; p < end; p++)
        copy_ends(plus(at, apart(way, p->offset, p->start)), bytes, width);
}

/* ---- Whole shapes. `at` includes their offset ---- */

static void copy_each(copy_way way, const shape *s, pair at, const loop *each);

static void copy_pieces(copy_way way, const shape *list, pair at, const shape_piece *p,
                        const shape_piece *end)
{
#define INDEXED(length, width) copy_indexed_by(way, at, p, end, length, width)
    if (list->run) {
        BY_WIDTH(list->run, INDEXED);
        return;
    }
    for (; p < end; p++)
        if (p->inner)
            copy_each(way, p->inner, plus(at, apart(way, p->offset, p->start)), &ONCE);
        else
            copy_run(plus(at, apart(way, p->offset, p->start)), p[1].start - p->start);
}

/* An array of structures goes field by field, so that each loop has one length, and in batches that
 * stay in the first cache meanwhile. */
static void copy_lists(copy_way way, const shape *list, pair at, const loop *each)
{
    enum { BATCH_BYTES = 4 << 10, SMALLEST_BATCH = 8 };
    const shape_piece *const end = list->pieces + list->count;
    const size_t spread =
        larger(list->size, larger((size_t)labs(each->step.to), (size_t)labs(each->step.from)));
    if (each->count < SMALLEST_BATCH || spread > BATCH_BYTES / SMALLEST_BATCH) {
        for (size_t n = each->count; n > 0; n--, at = plus(at, each->step))
            copy_pieces(way, list, at, list->pieces, end);
        return;
    }
    const size_t most = BATCH_BYTES / spread;
    for (size_t done = 0; done < each->count; done += most) {
        const loop batch = {smaller(most, each->count - done), each->step};
        for (const shape_piece *p = list->pieces; p < end; p++) {
            const pair field = plus(at, apart(way, p->offset, p->start));
            if (p->inner)
                copy_each(way, p->inner, field, &batch);
            else
                copy_grid(field, &ONCE, &batch, p[1].start - p->start);
        }
        at = plus(at, times(each->step, most));
    }
}

/* Neighbouring columns of a matrix share their cache lines, so several go together, row by row. */
static void copy_columns(pair at, const loop *columns, const loop *rows, size_t bytes)
{
    enum { TOGETHER = 8 };
    for (size_t done = 0; done < columns->count; done += TOGETHER)
        copy_grid(plus(at, times(columns->step, done)), rows,
                  &(loop){smaller(TOGETHER, columns->count - done), columns->step}, bytes);
}

static void copy_repeats(copy_way way, const shape *s, pair at, const loop *each)
{
    const loop parts = {s->count, apart(way, s->stride, s->part->size)};
    const ptrdiff_t step = way == PACK ? each->step.from : each->step.to;
    if (s->part->kind != SHAPE_RUN)
        for (size_t n = each->count; n > 0; n--, at = plus(at, each->step))
            copy_each(way, s->part, at, &parts);
    else if (each->count > 1 && labs(step) < CACHE_LINE && labs(s->stride) > CACHE_LINE)
        copy_columns(at, each, &parts, s->part->size);
    else
        copy_grid(at, each, &parts, s->part->size);
}

static void copy_each(copy_way way, const shape *s, pair at, const loop *each)
{
    if (s->kind == SHAPE_RUN)
        copy_grid(at, &ONCE, each, s->size);
    else if (s->kind == SHAPE_REPEAT)
        copy_repeats(way, s, at, each);
    else
        copy_lists(way, s, at, each);
}

/* ---- Ranges. On a packed side, `at` is where byte 0 would lie ---- */

static void copy_part(copy_way way, const shape *s, pair at, size_t first, size_t end);

static void copy_of_many(copy_way way, const shape *s, ptrdiff_t stride, pair at, size_t first,
                         size_t end)
{
    ASSUME(s->size > 0);
    const pair step = apart(way, stride, s->size);
    if (first) {
        const size_t before = quotient(first, s->size);
        at = plus(at, times(step, before));
        first -= before * s->size;
        end -= before * s->size;
    }
    if (first) {
        copy_part(way, s, at, first, smaller(end, s->size));
        at = plus(at, step);
        end -= smaller(end, s->size);
    }
    const size_t whole = end == s->size ? 1 : quotient(end, s->size);
    if (whole)
        copy_each(way, s, at, &(loop){whole, step});
    if (end > whole * s->size)
        copy_part(way, s, plus(at, times(step, whole)), 0, end - whole * s->size);
}

static void copy_of_piece(copy_way way, const shape_piece *p, pair at, size_t first, size_t end)
{
    static const shape run = {SHAPE_RUN};
    copy_part(way, p->inner ? p->inner : &run, plus(at, apart(way, p->offset, p->start)),
              larger(first, p->start) - p->start, smaller(end, p[1].start) - p->start);
}

static void copy_part(copy_way way, const shape *s, pair at, size_t first, size_t end)
{
    if (s->kind == SHAPE_RUN) {
        copy_ends(plus(at, apart(way, (ptrdiff_t)first, first)), end - first, 0);
    } else if (s->kind == SHAPE_REPEAT) {
        copy_of_many(way, s->part, s->stride, at, first, end);
    } else {
        const shape_piece *const head = shape_piece_at(s, first);
        const shape_piece *const tail = shape_piece_at(s, end - 1);
        copy_of_piece(way, head, at, first, end);
        if (tail != head) {
            copy_pieces(way, s, at, head + 1, tail);
            copy_of_piece(way, tail, at, first, end);
        }
    }
}

void shape_copy(copy_way way, const shape *element, ptrdiff_t extent, intptr_t user, intptr_t other,
                size_t offset, size_t bytes)
{
    user += element->offset;
    other += way == MIRROR ? element->offset : -(intptr_t)offset;
    copy_of_many(way, element, extent, way == UNPACK ? (pair){user, other} : (pair){other, user},
                 offset, offset + bytes);
}
