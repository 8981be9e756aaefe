#include "mpi/comm/resolved.h"

#include "mpi/host/job.h"

#include <stdlib.h>

/* A key tells neither integers from reals, nor a user's operation from another. */
static bool may_be_repeated(const call *c, const choice *made)
{
    const problem *const x = &c->problem;
    return has_one_size(x->collective, x->root, x) && !x->remote_ranks && !c->spare &&
           !made->reason && (!c->reducer || (c->reducer->kernel && !job.settings.reproducible)) &&
           buffer_is_packed(&c->in) && buffer_is_packed(&c->out);
}

size_t resolved_eager_below(resolved_calls *all, const abilities *can, const problem *blank,
                            collective which, form shape)
{
    uint16_t *const below = &all->eager_below[shape][which];
    if (!*below && can->node)
        *below = (uint16_t)eager_limit(&job.settings, can, which, blank->ranks, shape);
    return *below;
}

resolved_call *resolved_note(resolved_calls *all, const abilities *can, const call *c,
                             const choice *made)
{
    const problem *const x = &c->problem;
    const size_t eager = resolved_eager_below(all, can, x, x->collective, BLOCKING);
    if (!may_be_repeated(c, made) || (x->bytes < eager && !x->in_place) ||
        (!all->others &&
         !(all->others = (resolved_call **)calloc(RESOLVED_CALLS, sizeof(resolved_call *)))))
        return NULL;
    const call_key key = {traits_of(x->collective)->uneven ? x->own_bytes : x->bytes, x->unit,
                          x->collective, x->root, x->in_place};
    resolved_call **const place = resolved_place(all, key);
    if (!*place && !(*place = calloc(1, sizeof **place)))
        return NULL;
    resolved_call *const r = *place;
    if (!call_keys_equal(r->key, key) || !methods_equal(&r->choice.method, &made->method)) {
        free(r->script);
        *r = (resolved_call){key, *made, .is_ready = made->path == PATH_NODE};
    } else if (made->path == PATH_P2P && !r->has_come_again) {
        r->has_come_again = true;
        r->script = script_write(x, &made->method);
    }
    return r;
}

void resolved_doubt(resolved_calls *all)
{
    for (size_t i = 0; all->others && i < RESOLVED_CALLS; i++)
        if (all->others[i])
            all->others[i]->key.collective = COLLECTIVES;
}

void resolved_forget(resolved_calls *all)
{
    for (size_t i = 0; all->others && i < RESOLVED_CALLS; i++)
        if (all->others[i]) {
            free(all->others[i]->script);
            free(all->others[i]);
        }
    free((void *)all->others);
    *all = (resolved_calls){0};
}
