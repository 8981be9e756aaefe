/* Blocks that differ are each cut into as many pieces as the longest. The first piece takes what is
 * left over, so a short block is not cut at all, and two lists of starts serve all slices. */
#include "algorithms/hier/pieces.h"

/* The plan's table has these, and then the starts in the first slice and in the later ones. */
enum { LONGEST, SHORTEST, STARTS };

static size_t later_piece(const levels *l, size_t bytes)
{
    const size_t least = larger(l->x->unit, CACHE_LINE / l->x->unit * l->x->unit);
    return l->slices ? bytes / l->slices / least * least : 0;
}

static void measure(const task *x, size_t *table)
{
    table[LONGEST] = 0;
    table[SHORTEST] = SIZE_MAX;
    for (int rank = 0; rank < x->ranks; rank++) {
        table[LONGEST] = larger(table[LONGEST], block(users(x), rank).bytes);
        table[SHORTEST] = smaller(table[SHORTEST], block(users(x), rank).bytes);
    }
}

static void list_starts(const levels *l, size_t *first, size_t *later)
{
    first[0] = later[0] = 0;
    for (int position = 0; position < l->x->ranks; position++) {
        const span whole = block(users(l->x), rank_at(l, position));
        first[position + 1] = first[position] + piece_of(l, whole, 0).bytes;
        later[position + 1] = later[position] + later_piece(l, whole.bytes);
    }
}

bool cut_into_pieces(plan *p, task *x, levels *l)
{
    const size_t count = (size_t)x->ranks + 1;
    const bool is_listed = x->ins.starts || x->outs.starts, is_new = !p->rounds_built;
    size_t *const table = is_listed ? plan_table(p, STARTS + 2 * count) : NULL;
    if (is_listed && !table)
        return false;
    if (table && is_new)
        measure(x, table);
    x->bytes = table ? table[LONGEST] : x->bytes;
    l->slices = segment_count((span){.bytes = x->bytes}, x->slice);
    x->slice =
        round_up(divide_up(x->bytes, larger(l->slices, 1)), x->unit); /* as the cost has it */
    l->cuts = table && table[SHORTEST] != table[LONGEST] ? table + STARTS : NULL;
    if (l->cuts && is_new)
        list_starts(l, table + STARTS, table + STARTS + count);
    return true;
}

span piece_of(const levels *l, span whole, size_t slice)
{
    if (!l->cuts)
        return segment(whole, l->x->slice, slice);
    const size_t later = later_piece(l, whole.bytes), first = whole.bytes - (l->slices - 1) * later;
    return slice ? subspan(whole, first + (slice - 1) * later, later) : subspan(whole, 0, first);
}

blocks pieces_by_position(const levels *l, size_t slice)
{
    const int ranks = l->x->ranks;
    blocks all = {0};
    if (l->cuts)
        all.starts = l->cuts + (slice ? ranks + 1 : 0);
    else
        all.each = piece_of(l, (span){.bytes = l->x->bytes}, slice).bytes;
    all.whole.bytes = block_start(&all, ranks);
    return all;
}
