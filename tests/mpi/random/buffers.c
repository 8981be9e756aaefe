/* Lays a trial's blocks out in memory, fills them, and checks every byte afterwards. */
#include "random/trial.h"

#include <stdlib.h>
#include <string.h>

/* Data repeats after a prime number of items, so that a long block costs little to work out. */
enum { PERIOD = 251 };

static bool has_displacements(const trial *t, const side *s)
{
    const collective c = t->collective;
    return c == ALLTOALLV || c == ALLTOALLW ||
           (s == &t->send ? c == SCATTERV : c == GATHERV || c == ALLGATHERV);
}

static shape draw_shape(const trial *t, bool no_items, dice *d)
{
    const bool reduces = collective_reduces(t->collective);
    if ((reduces && t->reduction < USER_COMMUTING) || t->options->tame)
        return PLAIN;
    if (no_items && one_in(d, 2))
        return EMPTY;
    return one_in(d, 3) ? PLAIN : (shape)below(d, EMPTY);
}

static void choose_views(const trial *t, side *s, dice d)
{
    const bool one_each = t->collective == ALLTOALLW;
    for (int k = 0; k < s->block_count; k++) {
        block *const b = &s->blocks[k];
        if (k == 0 || one_each) {
            const bool no_items = one_each ? !b->items : !t->items && t->spread != SKEWED;
            s->views[s->view_count++] =
                make_view(t->basis, draw_shape(t, no_items, &d), t->grain, &d);
        }
        b->view = &s->views[s->view_count - 1];
        b->count = b->view->items ? (b->items + b->spare) / b->view->items : 3;
    }
}

static size_t alignment(const trial *t)
{
    return larger(t->basis->fields[0].size, t->basis->fields[1].size);
}

static void place_blocks(const trial *t, side *s, dice *d)
{
    const bool scattered = has_displacements(t, s) && !one_in(d, 4);
    int order[MAX_RANKS];
    shuffle(d, order, s->block_count);
    ptrdiff_t at = scattered && !t->options->tame ? -below(d, 3) * s->views[0].extent : 0;
    ptrdiff_t low = 0, high = 0;
    for (int k = 0; k < s->block_count; k++) {
        block *const b = &s->blocks[scattered ? order[k] : k];
        const view *const v = b->view;
        b->place = t->collective == ALLTOALLW ? at - v->low : at;
        const ptrdiff_t end = b->place + (b->count ? (b->count - 1) * v->extent + v->high : 0);
        low = b->place + v->low < low ? b->place + v->low : low;
        high = end > high ? end : high;
        at = t->collective == ALLTOALLW ? end : at + b->count * v->extent;
        at += scattered ? below(d, 2) * v->extent : 0;
    }
    /* No more alignment than the items need. */
    const size_t skew = (size_t)below(d, 4) * alignment(t);
    s->bytes = GUARD + skew + (size_t)(high - low) + GUARD;
    s->memory = memset(allocate(s->bytes), BLANK_BYTE, s->bytes);
    s->origin = s->memory + GUARD + skew - low;
}

/* The send buffer begins where the receive buffer does, or with a block of one on a block of the
 * other, or a few items off. */
static void overlay(trial *t, dice *d)
{
    side *const s = &t->send, *const r = &t->receive;
    ptrdiff_t shift = 0;
    if (!one_in(d, 3)) {
        shift += r->blocks[below(d, r->block_count)].place;
        shift -= s->blocks[below(d, s->block_count)].place;
        shift += one_in(d, 2) ? (below(d, 41) - 20) * (ptrdiff_t)alignment(t) : 0;
    }
    const ptrdiff_t send_start = shift - (s->origin - s->memory), start = r->memory - r->origin;
    const ptrdiff_t low = send_start < start ? send_start : start;
    s->bytes = r->bytes =
        larger((size_t)(send_start - low) + s->bytes, (size_t)(start - low) + r->bytes);
    free(s->memory);
    free(r->memory);
    s->memory = allocate(s->bytes);
    r->memory = memset(allocate(r->bytes), BLANK_BYTE, r->bytes);
    r->origin = r->memory - low;
    s->origin = r->origin + shift;
}

void lay_out_buffers(trial *t)
{
    dice own = dice_for(t->dice, MAX_RANKS + 1 + rank);
    side *const sides[] = {&t->send, &t->receive};
    for (int i = 0; i < COUNT(sides); i++) {
        /* A reduction has one datatype, for both buffers and all ranks. */
        choose_views(t, sides[i], collective_reduces(t->collective) ? t->dice : roll(&own));
        place_blocks(t, sides[i], &own);
    }
    if (t->overlaps)
        overlay(t, &own);
}

static item item_of(const trial *t, int from, int to, int index)
{
    dice d = dice_for(t->dice + (uint64_t)t->round,
                      ((from + 1) * 256 + to + 1) * PERIOD + index % PERIOD);
    return draw_item(t->basis, &d);
}

static void work_out(const trial *t, content c, int items, item values[PERIOD])
{
    for (int i = 0; i < PERIOD && i < items; i++) {
        values[i] = item_of(t, c.kind == DATA ? c.from : t->team->peers[0], c.to, c.skip + i);
        for (int k = 1; c.kind == COMBINED && k < c.from; k++)
            values[i] = combine_items(t->basis, t->reduction, values[i],
                                      item_of(t, t->team->peers[k], c.to, c.skip + i));
    }
}

typedef enum { FILL, CHECK_AND_BLANK } visit;

/* Most items are a word with no padding. Handling those as bits makes the test several times as
 * fast. Returns how many items it did, stopping at the first whose bits differ. */
static inline int visit_words(const block *b, char *element, const char *words, size_t bytes,
                              visit purpose)
{
    const view v = *b->view;
    for (int i = 0, j = 0, phase = 0; i < b->items; i++) {
        char *const at = element + v.places[j];
        if (purpose == FILL)
            memcpy(at, words + phase * bytes, bytes);
        else if (!memcmp(at, words + phase * bytes, bytes))
            memset(at, BLANK_BYTE, bytes);
        else
            return i;
        phase = phase + 1 < PERIOD ? phase + 1 : 0;
        if (++j == v.items) {
            j = 0;
            element += v.extent;
        }
    }
    return b->items;
}

static int visit_as_bits(const basis *kind, const block *b, char *start, const item *values,
                         visit purpose)
{
    _Alignas(uint64_t) char words[PERIOD * sizeof(uint64_t)];
    const size_t bytes = kind->extent;
    if (bytes > sizeof(uint64_t) || kind->fields[1].size)
        return 0;
    for (int i = 0; i < PERIOD && i < b->items; i++)
        store_item(kind, words + i * bytes, &values[i]);
    return bytes == 1   ? visit_words(b, start, words, 1, purpose)
           : bytes == 2 ? visit_words(b, start, words, 2, purpose)
           : bytes == 4 ? visit_words(b, start, words, 4, purpose)
                        : visit_words(b, start, words, 8, purpose);
}

static char *item_at(const block *b, char *origin, int i)
{
    const view *const v = b->view;
    return origin + b->place + i / v->items * v->extent + v->places[i % v->items];
}

static void visit_block(const trial *t, const side *s, int k, visit purpose)
{
    const block *const b = &s->blocks[k];
    const view *const v = b->view;
    const content c = purpose == FILL ? b->before : b->after;
    if (c.kind == NOTHING)
        return;
    char *const start = s->origin + b->place;
    item values[PERIOD];
    int i = 0;
    if (c.kind != UNDEFINED) {
        work_out(t, c, b->items, values);
        i = visit_as_bits(t->basis, b, start, values, purpose);
    }
    for (; i < b->items; i++) {
        char *const at = item_at(b, s->origin, i);
        if (purpose == FILL) {
            store_item(t->basis, at, &values[i % PERIOD]);
            continue;
        }
        CHECK(c.kind == UNDEFINED || item_is(t->basis, at, &values[i % PERIOD]),
              "item %d of %d is wrong in block %d of the %s buffer (%d of a %s type)", i, b->items,
              k, s == &t->send ? "send" : "receive", b->count, shape_names[v->shape]);
        blank_item(t->basis, at);
    }
}

static void visit_all(const trial *t, visit purpose)
{
    for (int k = 0; k < t->send.block_count; k++)
        visit_block(t, &t->send, k, purpose);
    for (int k = 0; k < t->receive.block_count; k++)
        visit_block(t, &t->receive, k, purpose);
}

/* Blanks the items that the call may write, or only the spare ones among them, which an allgather
 * passes on with the rest. */
static void blank_received(const trial *t, char *origin, bool only_spare)
{
    const bool spare_too = ALLGATHERS >> t->collective & 1;
    for (const block *b = t->receive.blocks; b < t->receive.blocks + t->receive.block_count; b++)
        for (int i = only_spare ? b->items : 0; i < b->items + spare_too * b->spare; i++)
            blank_item(t->basis, item_at(b, origin, i));
}

void fill_buffers(const trial *t)
{
    const side *const r = &t->receive;
    visit_all(t, FILL);
    if (t->overlaps) {
        memcpy(t->send.memory, r->memory, r->bytes);
        blank_received(t, t->send.memory + (r->origin - r->memory), false);
    }
}

static void expect_blank(const side *s, const char *name)
{
    if (s->memory[0] == BLANK_BYTE && !memcmp(s->memory, s->memory + 1, s->bytes - 1))
        return;
    const char *at = s->memory;
    while (*at == BLANK_BYTE)
        at++;
    fail("byte %td of the %s buffer (%s type) is no item's, and was written", at - s->origin, name,
         shape_names[s->views[0].shape]);
}

/* What the result does not cover is as it was before the call. */
static void check_overlapping(const trial *t)
{
    const side *const r = &t->receive;
    for (int k = 0; k < r->block_count; k++)
        visit_block(t, r, k, CHECK_AND_BLANK);
    CHECK(!memcmp(r->memory, t->send.memory, r->bytes), "a byte outside the result was written");
    memset(r->memory, BLANK_BYTE, r->bytes);
}

/* Items are blanked once checked. Anything then left was written to a gap or a guard. */
void check_buffers(const trial *t)
{
    blank_received(t, t->receive.origin, true);
    if (t->overlaps) {
        check_overlapping(t);
        return;
    }
    visit_all(t, CHECK_AND_BLANK);
    expect_blank(&t->send, "send");
    expect_blank(&t->receive, "receive");
}

static void free_side(side *s)
{
    for (int k = 0; k < s->view_count; k++)
        free_view(&s->views[k]);
    free(s->memory);
}

void free_buffers(trial *t)
{
    free_side(&t->send);
    free_side(&t->receive);
}
