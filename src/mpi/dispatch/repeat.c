#include "mpi/dispatch/repeat.h"

#include <stdlib.h>

static bool may_be_repeated(const call *c, const choice *made)
{
    const problem *const x = &c->problem;
    /* A key does not tell integers from reals, and a script neither compares calls nor times them.
     */
    if ((job.settings.reproducible && c->reducer) || job.settings.check || job.settings.timeout > 0)
        return false;
    /* A user's operation may have had its own choice. */
    return has_equal_blocks(x->collective) && (!c->reducer || c->reducer->kernel) &&
           !x->remote_ranks && x->commutes && !made->reason && buffer_is_packed(&c->in) &&
           buffer_is_packed(&c->out);
}

const script *repeat_script(messenger *m, const call *c, const choice *made)
{
    const problem *const x = &c->problem;
    if (!may_be_repeated(c, made))
        return NULL;
    if (!m->repeats && !(m->repeats = calloc(REPEATS, sizeof *m->repeats)))
        return NULL;
    const repeat_key key = {x->bytes, x->unit, x->collective, x->root, x->in_place};
    repeat *const r = repeat_slot(m, key);
    if (!repeat_keys_equal(r->key, key) || !methods_equal(&r->choice.method, &made->method)) {
        free(r->script);
        *r = (repeat){key, NULL, false, m->wants_full_blocks, *made};
    } else if (!r->tried) {
        r->script = script_write(x, &made->method);
        r->tried = true;
    }
    return r->script;
}
