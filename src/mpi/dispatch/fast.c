#include "mpi/dispatch/fast.h"

#include "exec/shm/blocking.h"
#include "mpi/request/peek.h"

/* STATUS_PENDING if the sender has another size than this rank. */
static status play(context *x, const resolved_call *r, const packed_call *p, const reducer *how)
{
    messenger *const m = &x->blocking;
    messenger_begin(m, p->collective, r->wants_full_blocks);
    size_t sent = p->bytes;
    const status peeked =
        r->telling.kind == STEP_COPY ? STATUS_DONE : peek_size(m, &r->telling, true, &sent);
    if (peeked != STATUS_DONE || sent != p->bytes)
        return peeked == STATUS_DONE ? STATUS_PENDING : peeked;
    if (r->choice.may_ask)
        query_expect(&m->query, x->blank.rank, p->bytes, packed_buffer(p->out), p->bytes);
    const status outcome =
        query_end(&m->query, runner_play(m->runner, r->script, p->in, p->out, how));
    const bool may_be_tried = r->choice.is_default && !collective_has_root(p->collective);
    context_note_call(x, p->collective, p->bytes,
                      may_be_tried ? trial_kind_of(p->collective, p->bytes) : 0);
    return outcome;
}

status fast_run(context *x, const resolved_call *r, packed_call p)
{
    const reducer how = {.kernel = p.kernel, .unit = p.unit};
    const status played = r->script ? play(x, r, &p, &how) : STATUS_PENDING;
    if (played != STATUS_PENDING)
        return played;
    call c = {x->blank, packed_buffer((char *)p.in), packed_buffer(p.out),
              .reducer = p.kernel ? &how : NULL};
    c.problem.collective = p.collective;
    c.problem.root = p.root;
    c.problem.bytes = p.bytes;
    c.problem.unit = p.unit;
    c.problem.in_place = p.in_place;
    if (!r->script)
        return shm_run(x->team, &c, &r->choice.method);
    choice made = r->choice;
    c.problem.shares_memory = context_shares_memory(x, p.unit, BLOCKING);
    return planned_run(x, &c, &made);
}

__attribute__((noinline)) bool fast_call_any(const arguments *a, int *code, entry *e)
{
    return fast_call(a, code, e);
}
