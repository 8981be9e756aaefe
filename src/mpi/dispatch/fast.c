#include "mpi/dispatch/fast.h"

#include "exec/shm/blocking.h"
#include "select/shm.h"

void fast_watch(entry *e, context *x, const arguments *a, size_t block_bytes,
                const resolved_call *r)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool has_many = !t->uneven && (t->personal || t->collects) &&
                          (!collective_has_root(a->collective) || a->root == x->blank.rank);
    *e = (entry){a->collective,
                 r ? r->choice : (choice){PATH_NODE, .method = flat_method(a->collective)},
                 .bytes = block_bytes * (has_many ? (size_t)x->blank.ranks : 1), .is_fast = true};
    accounts_begin(e);
    accounts_enter(e, x, a);
}

static status play(context *x, const resolved_call *r, const packed_call *p, const reducer *how)
{
    messenger *const m = &x->blocking;
    messenger_begin(m, p->collective, r->wants_full_blocks);
    if (r->choice.may_ask)
        query_expect(&m->query, x->blank.rank, p->bytes);
    const status outcome = runner_play(m->runner, r->script, p->in, p->out, how);
    query_end(&m->query);
    return outcome;
}

status fast_run(context *x, const resolved_call *r, packed_call p)
{
    const reducer how = {.kernel = p.kernel, .unit = p.unit};
    if (r->script)
        return play(x, r, &p, &how);
    call c = {x->blank, packed_buffer((char *)p.in), packed_buffer(p.out),
              .reducer = p.kernel ? &how : NULL};
    c.problem.collective = p.collective;
    c.problem.root = p.root;
    c.problem.bytes = p.bytes;
    c.problem.unit = p.unit;
    c.problem.in_place = p.in_place;
    return shm_run(x->team, &c, &r->choice.method);
}

bool fast_call_watched(const arguments *a, int *code)
{
    return fast_call(a, code, true);
}
