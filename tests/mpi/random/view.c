#include "random/view.h"

#include <stdlib.h>

enum { MOST_BLOCKS = 5 };

const char *const shape_names[SHAPES] = {"plain",           "contiguous", "vector",
                                         "backward vector", "resized",    "indexed",
                                         "struct",          "permuted",   "empty"};

static int draw_divisor(int n, dice *d)
{
    int divisor = one_in(d, 4) ? n : 1 + below(d, 40);
    while (n % divisor)
        divisor--;
    return divisor;
}

/* These count places in items, not yet in bytes. */

static void make_vector(view *v, const basis *b, dice *d)
{
    const int length = one_in(d, 2) ? 1 : draw_divisor(v->items, d);
    int stride = v->shape == VECTOR ? length + 1 + below(d, 2) : -length - below(d, 2);
    if (stride == -1 && b->extent == 1) /* Open MPI builds this type as if the stride were 1. */
        stride = -2;
    MPI_Type_vector(v->items / length, length, stride, b->type, &v->type);
    for (int i = 0; i < v->items; i++)
        v->places[i] = i / length * stride + i % length;
}

static void make_blocks(view *v, const basis *b, dice *d)
{
    const int blocks = (int)smaller((size_t)v->items, 2 + (size_t)below(d, MOST_BLOCKS - 1));
    int lengths[MOST_BLOCKS], starts[MOST_BLOCKS] = {0}, order[MOST_BLOCKS];
    for (int k = 0, left = v->items; k < blocks; left -= lengths[k++])
        lengths[k] = k == blocks - 1 ? left : 1 + below(d, left - (blocks - 1 - k));
    const bool gaps = v->shape != PERMUTED;
    do
        shuffle(d, order, blocks);
    while (!gaps && blocks > 1 && order[0] == 0);
    for (int k = 0, at = gaps ? below(d, 7) - 4 : 0; k < blocks; k++) {
        starts[order[k]] = at;
        at += lengths[order[k]] + gaps * below(d, 3);
    }
    for (int k = 0, i = 0; k < blocks; k++)
        for (int j = 0; j < lengths[k]; j++)
            v->places[i++] = starts[k] + j;
    if (v->shape != STRUCT) {
        MPI_Type_indexed(blocks, lengths, starts, b->type, &v->type);
        return;
    }
    MPI_Aint offsets[MOST_BLOCKS];
    MPI_Datatype members[MOST_BLOCKS];
    for (int k = 0; k < blocks; k++) {
        offsets[k] = starts[k] * (MPI_Aint)b->extent;
        members[k] = b->type;
    }
    MPI_Type_contiguous(lengths[0], b->type, &members[0]);
    lengths[0] = 1;
    MPI_Type_create_struct(blocks, lengths, offsets, members, &v->type);
    MPI_Type_free(&members[0]);
}

static void make_run(view *v, const basis *b, dice *d)
{
    for (int i = 0; i < v->items; i++)
        v->places[i] = i;
    if (v->shape == PLAIN)
        return;
    MPI_Type_contiguous(v->items, b->type, &v->type);
    if (v->shape == RESIZED) {
        MPI_Datatype run = v->type;
        const MPI_Aint unit = (MPI_Aint)b->extent, before = below(d, 2);
        MPI_Type_create_resized(run, -before * unit, (v->items + 1 + before) * unit, &v->type);
        MPI_Type_free(&run);
    }
}

view make_view(const basis *b, shape wanted, int grain, dice *d)
{
    view v = {.shape = wanted, .type = b->type};
    v.items = wanted == EMPTY ? 0 : wanted == PLAIN ? 1 : draw_divisor(grain, d);
    v.places = allocate((size_t)v.items * sizeof *v.places);
    if (wanted == VECTOR || wanted == BACKWARD_VECTOR)
        make_vector(&v, b, d);
    else if (wanted == INDEXED || wanted == STRUCT || wanted == PERMUTED)
        make_blocks(&v, b, d);
    else
        make_run(&v, b, d);
    if (wanted != PLAIN)
        MPI_Type_commit(&v.type);

    const ptrdiff_t unit = (ptrdiff_t)b->extent;
    for (int i = 0; i < v.items; i++) {
        v.places[i] *= unit;
        v.low = v.places[i] < v.low ? v.places[i] : v.low;
        v.high = v.places[i] + unit > v.high ? v.places[i] + unit : v.high;
    }
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(v.type, &lower_bound, &extent);
    v.extent = extent;
    return v;
}

void free_view(view *v)
{
    if (v->shape != PLAIN)
        MPI_Type_free(&v->type);
    free(v->places);
}
