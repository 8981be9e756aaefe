#include "choose/choose.h"

#include "choose/defaults.h"
#include "node/brief.h"
#include "node/collectives.h"
#include "node/posted.h"
#include "trigger/offload.h"

const char *path_name(path which)
{
    static const char *const names[PATHS] = {"node", "p2p", "device", "host"};
    return names[which];
}

static bool suits_node(const abilities *can, const problem *x, form shape)
{
    return can->node && (shape == BLOCKING ? node_serves(x) : posting_suits(x));
}

/* Flat while one rank can serve all the others about as fast as a tree would. */
static const algorithm *triggered_algorithm(const problem *x)
{
    const bool few = x->ranks <= 4;
    switch (x->collective) {
    case BARRIER:
        return &catalogue[BARRIER_tree];
    case BCAST:
        return &catalogue[few ? BCAST_linear : BCAST_binomial];
    case REDUCE:
        return &catalogue[REDUCE_kary];
    case ALLREDUCE:
        return &catalogue[x->ranks == 2 && x->bytes >= 256 * KiB ? ALLREDUCE_ring : ALLREDUCE_tree];
    case GATHER:
        return &catalogue[GATHER_linear];
    case SCATTER:
        return &catalogue[SCATTER_linear];
    default:
        return NULL;
    }
}

static bool choose_device(choice *result, const abilities *can, const call *c)
{
    const algorithm *const a = can->device ? triggered_algorithm(&c->problem) : NULL;
    if (!a || !algorithm_applies(a, &c->problem))
        return false;
    result->method = method_of(a);
    result->method.on_device = true;
    return !offload_obstacle(can->device, c, &result->method);
}

static void choose_default(choice *result, const settings *s, const abilities *can, const call *c,
                           form shape)
{
    /* A device that the user asked for comes before the node path. */
    const bool node = suits_node(can, &c->problem, shape);
    if (shape != BLOCKING && (!node || s->device != DEVICE_SHM) && choose_device(result, can, c)) {
        result->path = PATH_DEVICE;
    } else if (node) {
        result->path = PATH_NODE;
    } else {
        result->path = PATH_P2P;
        result->method = default_method(&c->problem, &(link_model){0});
    }
}

static void choose_method(choice *result, const method *how, const abilities *can, const call *c)
{
    result->method = *how;
    if (how->on_device)
        result->reason =
            can->device ? offload_obstacle(can->device, c, how) : "the communicator has no device";
    result->method.on_device = how->on_device && !result->reason;
    result->path = result->method.on_device ? PATH_DEVICE : PATH_P2P;
}

void choose(choice *result, const settings *s, const abilities *can, const call *c, form shape)
{
    const wish *const w = &s->wishes[c->problem.collective];
    result->reason = NULL;
    if (w->kind == WISH_HOST) {
        result->path = PATH_HOST;
        result->reason = "a setting asks for the host";
    } else if (w->kind == WISH_METHOD && algorithm_applies(w->method.algorithm, &c->problem)) {
        choose_method(result, &w->method, can, c);
    } else {
        choose_default(result, s, can, c, shape);
        if (w->kind == WISH_METHOD)
            result->reason = "the forced algorithm does not apply";
        else if (w->kind == WISH_NODE && result->path != PATH_NODE)
            result->reason = "the node path does not apply";
    }
}

size_t brief_limit(const settings *s, const abilities *can, collective which, int ranks)
{
    const wish_kind wished = s->wishes[which].kind;
    const bool brief = can->node && ranks <= FAN_IN && (wished == WISH_AUTO || wished == WISH_NODE);
    return brief ? BRIEF_BYTES + 1 : 0;
}
