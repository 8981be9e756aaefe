#include "exec/offload/devices/shm/execute.h"

#include "core/kernels/copy.h"
#include "exec/offload/devices/shm/counter.h"

/* A piece must be worth its claim, and small enough for two ranks to end together. */
enum { SMALLEST_PIECE = 16 << 10, LARGEST_PIECE = 512 << 10, PAGE = 4 << 10, END_SHIFT = 32 };

bool is_shared_work(size_t bytes)
{
    return bytes / 2 >= SMALLEST_PIECE;
}

static size_t piece_bytes(const payload *p)
{
    const size_t bytes = smaller(round_up(divide_up(p->bytes, 2), PAGE), LARGEST_PIECE);
    return p->action == ACTION_PUT ? bytes : round_up(bytes, element_size(p->element));
}

static void move_bytes(const executor *e, const shared_window *w, size_t window_offset,
                       const payload *p, size_t payload_offset, size_t bytes)
{
    if (!bytes)
        return;
    char *const to = reach(e, w->to + window_offset);
    const char *const from = reach(e, p->from + payload_offset);
    if (p->action == ACTION_PUT) {
        copy_bytes(to, from, bytes);
        return;
    }
    const char *const seed = reach(e, w->seed + window_offset);
    reduce_kernel_for(p->operation, p->element)(to, w->seed_is_right ? from : seed,
                                                w->seed_is_right ? seed : from, bytes);
}

/* Either count may let its owner reuse the window, so both are looked up first. */
static void land(executor *e, const shared_window *w, pool_ref done, bool failed)
{
    shared_counter *const arrivals = reach(e, w->arrivals), *const sent = reach(e, done);
    counter_add(e, sent, failed);
    counter_add(e, arrivals, failed);
}

/* The sender and the receiver find the pieces by watching the window. A third rank has no other
 * right to look at it than a piece in hand. */
static void lay_out(executor *e, pool_ref ref, const payload *p, bool is_party)
{
    shared_window *const w = reach(e, ref);
    const uint64_t pieces = divide_up(p->bytes, piece_bytes(p));
    w->payload = *p;
    atomic_store_explicit(&w->unfinished, (unsigned)pieces, memory_order_relaxed);
    if (!is_party) {
        w->next_held = e->held;
        e->held = ref;
    }
    atomic_store_explicit(&w->unclaimed, pieces << END_SHIFT | !is_party, memory_order_release);
}

static void transfer(executor *e, const trigger *t)
{
    const mailbox *const box = reach(e, t->mailbox);
    const pool_ref ref = atomic_load(&box->windows) + t->slot * sizeof(shared_window);
    const shared_window *const w = reach(e, ref);
    const payload *const p = &t->payload;
    const bool failed = t->failed || atomic_load_explicit(&w->closed, memory_order_relaxed);
    if (!failed && t->fills_window && is_shared_work(p->bytes)) {
        lay_out(e, ref, p, t->sender == e->rank || t->receiver == e->rank);
        return;
    }
    move_bytes(e, w, t->window_offset, p, 0, failed ? 0 : p->bytes);
    land(e, w, p->done, failed);
}

void execute_due(executor *e)
{
    while (e->due) {
        posted_trigger *const posted = reach(e, e->due);
        const trigger t = posted->trigger;
        atomic_store_explicit(&posted->spent, true, memory_order_release);
        e->due = t.next;
        if (t.payload.action == ACTION_PUT || t.payload.action == ACTION_ACCUMULATE) {
            transfer(e, &t);
            continue;
        }
        if (t.payload.action == ACTION_SIGNAL)
            counter_add(e, &((mailbox *)reach(e, t.mailbox))->signals, t.failed);
        counter_add(e, reach(e, t.payload.done), t.failed);
    }
}

static bool claim(shared_window *w, claim_end end, uint32_t *piece)
{
    uint64_t range = atomic_load(&w->unclaimed);
    while ((uint32_t)range < range >> END_SHIFT) {
        const uint64_t rest = end == FROM_FRONT ? range + 1 : range - ((uint64_t)1 << END_SHIFT);
        *piece = (uint32_t)(end == FROM_FRONT ? range : rest >> END_SHIFT);
        if (atomic_compare_exchange_weak(&w->unclaimed, &range, rest))
            return true;
    }
    return false;
}

static void move_piece(const executor *e, shared_window *w, uint32_t piece)
{
    const payload *const p = &w->payload;
    const size_t most = piece_bytes(p), offset = piece * most;
    move_bytes(e, w, offset, p, offset, smaller(most, p->bytes - offset));
}

static void finish_pieces(executor *e, shared_window *w, unsigned count)
{
    if (atomic_fetch_sub(&w->unfinished, count) == count) {
        land(e, w, w->payload.done, false);
        execute_due(e);
    }
}

bool execute_piece(executor *e, shared_window *w, claim_end end)
{
    uint32_t piece;
    if (!claim(w, end, &piece))
        return false;
    move_piece(e, w, piece);
    finish_pieces(e, w, 1);
    return true;
}

bool execute_held(executor *e)
{
    if (!e->held)
        return false;
    shared_window *const w = reach(e, e->held);
    e->held = w->next_held;
    unsigned moved = 0;
    uint32_t piece = 0;
    do {
        move_piece(e, w, piece);
        moved++;
    } while (claim(w, FROM_FRONT, &piece));
    finish_pieces(e, w, moved);
    return true;
}
