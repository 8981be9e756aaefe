#include "core/shape.h"

#define NO_RUN PTRDIFF_MIN

static const shape OPAQUE = {.kind = SHAPE_OPAQUE};

static const shape *keep(const shape *s, arena *room)
{
    shape *const kept = arena_take(room, sizeof *kept);
    if (kept) {
        *kept = *s;
        kept->offset = 0;
    }
    return kept;
}

void shape_repeat(shape *s, size_t count, ptrdiff_t stride, arena *room)
{
    if (count == 0)
        *s = (shape){0};
    if (count <= 1 || !s->size)
        return;
    if (s->kind == SHAPE_REPEAT && stride == s->stride * (ptrdiff_t)s->count) {
        s->count *= count;
    } else if (s->kind != SHAPE_RUN || stride != (ptrdiff_t)s->size) {
        const shape *const part = s->kind == SHAPE_OPAQUE ? NULL : keep(s, room);
        *s = part ? (shape){SHAPE_REPEAT, s->size, s->offset, count, .part = part, .stride = stride}
                  : OPAQUE;
    }
    s->size *= count;
}

shape_list shape_list_begin(size_t most_pieces, arena *room)
{
    return (shape_list){arena_take(room, (most_pieces + 1) * sizeof(shape_piece)), .room = room,
                        .run_end = NO_RUN};
}

void shape_list_add(shape_list *l, const shape *s, ptrdiff_t offset)
{
    if (s->kind == SHAPE_OPAQUE)
        l->pieces = NULL;
    if (!l->pieces)
        return;
    if (s->kind == SHAPE_RUN) {
        shape_list_add_run(l, s->size, offset + s->offset);
        return;
    }
    const shape *inner = l->count ? l->pieces[l->count - 1].inner : NULL;
    if ((inner && shapes_match(inner, s)) || (inner = keep(s, l->room)))
        l->pieces[l->count++] = (shape_piece){offset + s->offset, l->size, inner};
    else
        l->pieces = NULL;
    l->size += s->size;
    l->run_end = NO_RUN;
}

shape shape_list_end(const shape_list *l)
{
    shape_piece *const p = l->pieces;
    if (!p || !l->count)
        return p ? (shape){0} : OPAQUE;
    p[l->count].start = l->size;
    const size_t size = p[1].start;
    const ptrdiff_t stride = l->count > 1 ? p[1].offset - p[0].offset : 0;
    bool are_alike = true, are_even = true;
    for (size_t i = 1; i < l->count && are_alike; i++) {
        are_alike = p[i].inner == p->inner && p[i + 1].start - p[i].start == size;
        are_even &= p[i].offset - p[i - 1].offset == stride;
    }
    if (!are_alike || !are_even)
        return (shape){SHAPE_LIST, l->size,     0,
                       l->count,   .pieces = p, .run = are_alike && !p->inner ? size : 0};
    shape all = shape_shifted(p->inner ? *p->inner : (shape){.size = size}, p->offset);
    shape_repeat(&all, l->count, stride, l->room);
    return all;
}

static shape_bounds bounds_of_piece(const shape_piece *p)
{
    const shape_bounds b = p->inner ? shape_bounds_of(p->inner)
                                    : (shape_bounds){0, (ptrdiff_t)(p[1].start - p->start)};
    return (shape_bounds){b.low + p->offset, b.high + p->offset};
}

shape_bounds shape_bounds_of(const shape *s)
{
    shape_bounds all = {0, (ptrdiff_t)s->size};
    if (s->kind == SHAPE_REPEAT) {
        all = shape_bounds_of(s->part);
        *(s->stride < 0 ? &all.low : &all.high) += s->stride * (ptrdiff_t)(s->count - 1);
    } else if (s->kind == SHAPE_LIST) {
        all = (shape_bounds){PTRDIFF_MAX, PTRDIFF_MIN};
        for (const shape_piece *p = s->pieces; p < s->pieces + s->count; p++) {
            const shape_bounds b = bounds_of_piece(p);
            all.low = b.low < all.low ? b.low : all.low;
            all.high = b.high > all.high ? b.high : all.high;
        }
    }
    return (shape_bounds){all.low + s->offset, all.high + s->offset};
}

bool shapes_match(const shape *a, const shape *b)
{
    if (a->kind != b->kind || a->size != b->size)
        return false;
    if (a->kind == SHAPE_REPEAT)
        return a->stride == b->stride && shapes_match(a->part, b->part);
    return a->kind == SHAPE_RUN || (a->kind == SHAPE_LIST && a->pieces == b->pieces);
}

const shape_piece *shape_piece_at(const shape *list, size_t byte)
{
    size_t low = 0;
    for (size_t high = list->count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(list->pieces[middle].start <= byte ? &low : &high) = middle;
    }
    return &list->pieces[low];
}

ptrdiff_t shape_place_of(const shape *s, size_t byte, size_t *adjacent)
{
    ptrdiff_t place = s->offset;
    size_t run = s->size;
    while (s && s->kind != SHAPE_RUN)
        if (s->kind == SHAPE_REPEAT) {
            const size_t before = quotient(byte, s->part->size);
            place += (ptrdiff_t)before * s->stride;
            s = s->part;
            run = s->size;
            byte -= before * run;
        } else {
            const shape_piece *const p = shape_piece_at(s, byte);
            place += p->offset;
            s = p->inner;
            run = p[1].start - p->start;
            byte -= p->start;
        }
    *adjacent = run - byte;
    return place + (ptrdiff_t)byte;
}
