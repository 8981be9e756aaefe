/* Bruck's all-to-all, for short blocks. A block's index is how far it has to go, and each digit of
 * the index is one hop. It takes (r - 1) log p messages, but moves each block up to log p times. */
#include "algorithms/parts.h"

/* The blocks whose index has `digit` at `place`. They lie in runs of `place` blocks. */
typedef struct {
    int first, runs;
    size_t place, stride;
    span packed; /* as a part of the work area */
} hop;

typedef struct {
    span work, leaving, arriving;
} areas;

static hop hop_of(const task *x, const areas *a, size_t place, int digit)
{
    const size_t n = (size_t)x->ranks, first = (size_t)digit * place;
    const size_t stride = place * (size_t)x->radix, rest = n % stride;
    const size_t before = n / stride * first + smaller(rest, first);
    const size_t through = n / stride * (first + place) + smaller(rest, first + place);
    return (hop){(int)first, (int)divide_up(n - first, stride), place, stride,
                 subspan(a->work, before * x->bytes, (through - before) * x->bytes)};
}

static span packed_in(span stage, const areas *a, const hop *h)
{
    return subspan(stage, h->packed.offset - a->work.offset, h->packed.bytes);
}

/* A single run needs no packing. */
static span leaving_in(const task *x, const areas *a, const hop *h)
{
    return h->runs > 1 ? packed_in(a->leaving, a, h)
                       : subspan(a->work, (size_t)h->first * x->bytes, h->packed.bytes);
}

static void move_runs(plan *p, const task *x, const areas *a, const hop *h, bool packing)
{
    const span stage = packed_in(packing ? a->leaving : a->arriving, a, h);
    for (batch b = plan_batch(p, 0, h->runs); b.first < b.end; b.first++) {
        const size_t run = (size_t)b.first, bytes = h->place * x->bytes;
        const span spread =
            subspan(a->work, ((size_t)h->first + run * h->stride) * x->bytes, bytes);
        const span packed = subspan(stage, run * bytes, bytes);
        plan_copy(p, packing ? packed : spread, packing ? spread : packed);
    }
}

static void exchange_digits(plan *p, const task *x, const areas *a, size_t place)
{
    const int digits = (int)smaller((size_t)x->radix, divide_up((size_t)x->ranks, place));
    hop hops[LARGEST_RADIX];
    for (int digit = 1; digit < digits; digit++) {
        hops[digit] = hop_of(x, a, place, digit);
        if (hops[digit].runs > 1)
            move_runs(p, x, a, &hops[digit], true);
    }
    if (plan_round(p))
        for (int digit = 1; digit < digits; digit++) {
            const hop *h = &hops[digit];
            plan_recv(p, behind(x->rank, h->first, x->ranks), packed_in(a->arriving, a, h));
            plan_send(p, ahead(x->rank, h->first, x->ranks), leaving_in(x, a, h));
        }
    for (int digit = 1; digit < digits; digit++)
        move_runs(p, x, a, &hops[digit], false);
}

static void alltoall_bruck(plan *p, const task *x)
{
    areas a;
    a.work = plan_scratch(p, x->in.bytes);
    a.leaving = plan_scratch(p, x->in.bytes);
    a.arriving = plan_scratch(p, x->in.bytes);
    if (plan_round(p)) {
        const arc turned = block_arc(&x->ins, x->rank, x->ranks, x->ranks);
        plan_copy(p, subspan(a.work, 0, turned.head.bytes), turned.head);
        plan_copy(p, subspan(a.work, turned.head.bytes, turned.tail.bytes), turned.tail);
    }
    for (size_t place = 1; place < (size_t)x->ranks; place *= (size_t)x->radix)
        exchange_digits(p, x, &a, place);
    const blocks arrived = equal_blocks(a.work, x->bytes);
    for (batch b = plan_batch(p, 0, x->ranks); b.first < b.end; b.first++)
        plan_copy(p, block(&x->outs, behind(x->rank, b.first, x->ranks)), block(&arrived, b.first));
}

static estimate cost(const setting *s)
{
    const size_t all = s->ranks * s->bytes;
    estimate e = {.work = s->ranks * STEP_TIME + 2 * all * COPY_PER_BYTE, .scratch = 3 * all};
    for (size_t place = 1; place < s->ranks; place *= s->radix) {
        const size_t digits = smaller(s->radix, piece_count(s->ranks, place));
        const size_t runs = piece_count(s->ranks, place * s->radix);
        const size_t bytes = runs > 1 ? all - quotient(all, digits) : all - place * s->bytes;
        e = then(e,
                 swap(s, digits - 1, divide_up(bytes, digits - 1), leaving(s, place, digits - 1)));
        e.work += (runs > 1 ? 2 : 1) * ((digits - 1) * runs * STEP_TIME + bytes * COPY_PER_BYTE);
    }
    return e;
}

ALGORITHM(ALLTOALL, bruck, alltoall_bruck, cost, 3, RADIX(2));
