#include "host/repeat.h"

#include "host/work.h"
#include "node/collectives.h"

#include <stdlib.h>

static bool may_be_repeated(const call *c, const choice *made)
{
    const problem *const x = &c->problem;
    /* A key does not tell integers from reals, and a script neither compares calls nor times them.
     */
    if ((job.settings.reproducible && c->reducer) || job.settings.check || job.settings.timeout > 0)
        return false;
    return has_equal_blocks(x->collective) && !x->remote_ranks && x->commutes && !made->reason &&
           buffer_is_packed(&c->in) && buffer_is_packed(&c->out);
}

/* Notes the call. NULL is never a failure: the call then runs step by step. */
static const script *script_for(messenger *m, const problem *x, const choice *made)
{
    if (!m->repeats && !(m->repeats = calloc(REPEATS, sizeof *m->repeats)))
        return NULL;
    const repeat_key key = {x->bytes, x->unit, x->collective, x->root, x->in_place};
    repeat *const r = repeat_slot(m, key);
    if (!repeat_keys_equal(r->key, key) || !methods_equal(&r->choice.method, &made->method)) {
        free(r->script);
        *r = (repeat){key, NULL, false, *made};
    } else if (!r->tried) {
        r->script = script_write(x, &made->method);
        r->tried = true;
    }
    return r->script;
}

void repeats_forget(messenger *m)
{
    for (size_t i = 0; m->repeats && i < REPEATS; i++)
        free(m->repeats[i].script);
    free(m->repeats);
    m->repeats = NULL;
}

/* While the ranks of this node wait for each other, the plan's messages keep moving. */
static bool keep_moving(void *r)
{
    const bool polls = run_awaits_messages(r);
    run_advance(r);
    return polls;
}

static bool make_node_call(const context *x, run *r)
{
    const call *const within = run_take_node_call(r);
    if (!within)
        return false;
    const errand messages = {keep_moving, r};
    node_set_errand(&messages);
    const status outcome = node_run(x->team, within);
    node_set_errand(NULL);
    run_end_node_call(r, outcome);
    return true;
}

status run_messages(context *x, const call *c, const choice *made)
{
    runner *const r = messenger_runner(&x->blocking);
    if (!r)
        return STATUS_NO_MEMORY;
    const script *const s =
        may_be_repeated(c, made) ? script_for(&x->blocking, &c->problem, made) : NULL;
    if (s)
        return runner_play(r, s, c->in.base, c->out.base, c->reducer);
    run *const stepwise = run_create(r, c, &made->method);
    if (!stepwise)
        return STATUS_NO_MEMORY;
    status outcome = run_start(stepwise);
    for (; outcome == STATUS_PENDING; outcome = run_advance(stepwise)) {
        if (!make_node_call(x, stepwise))
            messenger_idle(&x->blocking);
        if (job.settings.timeout > 0)
            job.node.poll();
    }
    run_destroy(stepwise);
    return outcome;
}
