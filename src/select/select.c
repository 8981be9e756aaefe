#include "select/select.h"

#include "exec/offload/offload.h"
#include "exec/shm/eager.h"
#include "select/announce.h"
#include "select/defaults.h"
#include "select/neighbors.h"
#include "select/reproducible.h"
#include "select/shm.h"
#include "shm/transfer.h"

const char *path_name(path which)
{
    static const char *const names[PATHS] = {"node", "p2p", "device", "host"};
    return names[which];
}

static bool choose_node(choice *result, const abilities *can, const problem *x, form shape)
{
    result->path = PATH_NODE;
    return can->node && select_shm(&result->method, can->node, x, shape);
}

static bool can_run(const method *how, const abilities *can, const problem *x)
{
    return (!how->algorithm->steps || can->node) && algorithm_applies(how->algorithm, x);
}

/* Flat while one rank can serve all the others about as fast as a tree would. */
static const algorithm *triggered_algorithm(const problem *x)
{
    const bool few = x->ranks <= 4;
    switch (x->collective) {
    case BARRIER:
        return &BARRIER_tree;
    case BCAST:
        return few ? &BCAST_linear : &BCAST_binomial;
    case REDUCE:
        return &REDUCE_kary;
    case ALLREDUCE:
        return x->ranks == 2 && x->bytes >= 256 * KiB ? &ALLREDUCE_ring : &ALLREDUCE_tree;
    case GATHER:
        return &GATHER_linear;
    case SCATTER:
        return &SCATTER_linear;
    default:
        return NULL;
    }
}

static void use_device(method *how, const settings *s)
{
    how->on_device = true;
    if (!how->value[PARAMETER_FRAGMENT])
        how->value[PARAMETER_FRAGMENT] = s->book.fragment;
}

static bool choose_device(choice *result, const settings *s, const abilities *can, const call *c)
{
    const algorithm *const a = can->device ? triggered_algorithm(&c->problem) : NULL;
    if (!a || !algorithm_applies(a, &c->problem))
        return false;
    result->method = method_of(a);
    use_device(&result->method, s);
    return !offload_obstacle(can->device, c, &result->method);
}

static method method_named(const problem *x, const char *name)
{
    return method_of(algorithm_named(x->collective, name));
}

static bool has_uncut_vector(const call *c)
{
    return c->reducer && c->reducer->wants_whole &&
           (c->problem.unit > LARGEST_UNIT || c->problem.unit != c->problem.bytes);
}

static bool is_one_long_element(const problem *x)
{
    return x->unit > LARGEST_UNIT && x->unit == x->bytes && !is_reduce_scatter(x->collective);
}

/* The cost model would share out a vector that cannot be cut. */
static method method_for_uncut_vector(const problem *x, method usual, const link_model *preference)
{
    switch (x->collective) {
    case ALLREDUCE:
        if (!x->placement)
            return method_named(x, "recursive_doubling");
        const link_model link = link_between(x->placement, preference);
        method how = method_of(&ALLREDUCE_node_exchange);
        how.value[PARAMETER_RADIX] = 2;
        how.value[PARAMETER_SEGMENT] = link_segment(&link);
        return how;
    case REDUCE:
        return method_named(x, x->commutes ? "binomial" : "in_order_binary");
    case REDUCE_SCATTER:
    case REDUCE_SCATTER_BLOCK:
        return method_named(x, "nonoverlapping");
    default:
        return usual;
    }
}

/* Where every block goes straight to its receiver in one message, each follows its sender. Open
 * MPI gathers so on up to 7 ranks at many sizes, and programs may count on it. */
static bool is_best_sent_directly(const abilities *can, const problem *x, form shape)
{
    const int most = !can->host_gathers_directly ? 3 : shape == BLOCKING ? 7 : x->ranks;
    return x->ranks <= (x->collective == GATHER ? most : 2);
}

void choose_plan(choice *result, const settings *s, const abilities *can, const call *c, form shape)
{
    const problem *const x = &c->problem;
    result->path = PATH_P2P;
    if (is_neighborhood(x->collective)) {
        result->method = method_for_neighbors(x, &s->link);
        return;
    }
    result->method = default_method(x, &s->link);
    if (x->remote_ranks) {
        if (x->collective == BCAST || has_uncut_vector(c))
            result->method.value[PARAMETER_SEGMENT] = 0;
    } else if (has_uncut_vector(c) || is_one_long_element(x)) {
        result->method = method_for_uncut_vector(x, result->method, &s->link);
    } else if (result->is_default && can_announce(x->collective)) {
        result->announces = !is_best_sent_directly(can, x, shape);
        result->method =
            result->announces ? announced_method(x, &s->link) : method_named(x, "linear");
    } else {
        result->may_ask = result->is_default && x->ranks > 1 &&
                          (x->collective == ALLGATHER || x->collective == ALLTOALL);
    }
}

/* Its ranks need each other throughout, which would hold up a communicator's other requests. */
static bool choose_for_large_element(choice *result, const abilities *can, const problem *x,
                                     form shape)
{
    const algorithm *const a = x->unit > LARGEST_UNIT && shape == BLOCKING && can->node
                                   ? algorithm_named(x->collective, "shm_doubling")
                                   : NULL;
    if (!a || !algorithm_applies(a, x))
        return false;
    result->path = PATH_NODE;
    result->method = method_of(a);
    return true;
}

/* A network device is one that the user asked for, so it comes before the node path. */
static void choose_default(choice *result, const settings *s, const abilities *can, const call *c,
                           form shape)
{
    const bool scatters_whole =
        has_uncut_vector(c) && c->problem.unit <= LARGEST_UNIT && c->problem.bytes;
    if (shape != BLOCKING && s->device != DEVICE_SHM && choose_device(result, s, can, c))
        result->path = PATH_DEVICE;
    else if (scatters_whole || !(choose_node(result, can, &c->problem, shape) ||
                                 choose_for_large_element(result, can, &c->problem, shape)))
        choose_plan(result, s, can, c, shape);
}

static void choose_method(choice *result, const method *how, const settings *s,
                          const abilities *can, const call *c)
{
    result->method = *how;
    result->path = how->algorithm->steps ? PATH_NODE : PATH_P2P;
    if (!how->on_device)
        return;
    use_device(&result->method, s);
    result->reason = can->device ? offload_obstacle(can->device, c, &result->method)
                                 : "the communicator has no device";
    result->method.on_device = !result->reason;
    result->path = result->reason ? PATH_P2P : PATH_DEVICE;
}

static void choose_canonical(choice *result, const abilities *can, const problem *x, form shape)
{
    if (node_is_canonical(x) && choose_node(result, can, x, shape))
        return;
    result->path = PATH_P2P;
    result->method = canonical_method(x);
}

static bool can_grant(const preference *w, const abilities *can, const problem *x, form shape)
{
    return w->kind == PREFERENCE_METHOD
               ? can_run(&w->method, can, x)
               : w->kind != PREFERENCE_NODE || choose_node(&(choice){0}, can, x, shape);
}

static const rule *find_rule(const rule_list *list, const abilities *can, const problem *x,
                             form shape)
{
    source passed_over = SOURCE_DEFAULT;
    for (size_t i = 0; i < list->count; i++) {
        const rule *const r = &list->rules[i];
        if (r->source == passed_over || !rule_matches(r, x, shape))
            continue;
        if (r->preference.kind == PREFERENCE_NONE)
            passed_over = r->source;
        else if (r->source != SOURCE_RULES || can_grant(&r->preference, can, x, shape))
            return r;
    }
    return NULL;
}

static const preference automatic = {.kind = PREFERENCE_AUTO};

/* The preferences that hold for every call of a collective. */
static selection find_standing_preference(const settings *s, const abilities *can, collective which)
{
    if (can->hints && can->hints[which].kind != PREFERENCE_NONE)
        return (selection){&can->hints[which], SOURCE_HINT, NULL};
    if (s->preferences[which].kind != PREFERENCE_NONE)
        return (selection){&s->preferences[which], SOURCE_SETTING, NULL};
    return (selection){&automatic, SOURCE_DEFAULT, NULL};
}

selection find_preference(const settings *s, const abilities *can, const call *c, form shape)
{
    const problem *const x = &c->problem;
    if (s->reproducible && order_matters(c))
        return (selection){&automatic, SOURCE_REPRODUCIBLE, NULL};
    selection found = find_standing_preference(s, can, x->collective);
    if (found.source == SOURCE_DEFAULT &&
        (found.rule = find_rule(&s->book.lists[x->collective], can, x, shape)))
        found = (selection){&found.rule->preference, found.rule->source, found.rule};
    /* Some hosts saturate small integers, or compare unsigned ones as signed. */
    if (s->reproducible && c->reducer && found.preference->kind == PREFERENCE_HOST)
        return (selection){&automatic, SOURCE_DEFAULT, NULL};
    return found;
}

static const char *why_the_host(source from)
{
    switch (from) {
    case SOURCE_HINT:
        return "an info key asks for the host";
    case SOURCE_SETTING:
        return "a setting asks for the host";
    case SOURCE_RULES:
        return "a rule asks for the host";
    default:
        return "Open MPI's settings name an algorithm that Tutti lacks";
    }
}

void choose(choice *result, const settings *s, const abilities *can, const call *c, form shape)
{
    const selection found = find_preference(s, can, c, shape);
    const preference *const w = found.preference;
    result->reason = NULL;
    result->is_default =
        found.source == SOURCE_DEFAULT && !s->book.lists[c->problem.collective].count;
    result->announces = result->may_ask = false;
    if (found.source == SOURCE_REPRODUCIBLE) {
        choose_canonical(result, can, &c->problem, shape);
    } else if (w->kind == PREFERENCE_HOST) {
        result->path = PATH_HOST;
        result->reason = why_the_host(found.source);
    } else if (w->kind == PREFERENCE_METHOD && can_run(&w->method, can, &c->problem)) {
        choose_method(result, &w->method, s, can, c);
    } else {
        choose_default(result, s, can, c, shape);
        if (w->kind == PREFERENCE_METHOD)
            result->reason = "the forced algorithm does not apply";
        else if (w->kind == PREFERENCE_NODE && result->path != PATH_NODE)
            result->reason = "the node path does not apply";
    }
}

static bool may_prefer(const settings *s, const abilities *can, collective which,
                       bool (*is_meant)(const preference *))
{
    const rule_list *const list = &s->book.lists[which];
    bool may = is_meant(find_standing_preference(s, can, which).preference);
    for (size_t i = 0; i < list->count; i++)
        may |= is_meant(&list->rules[i].preference);
    return may;
}

static bool names_host(const preference *w)
{
    return w->kind == PREFERENCE_HOST;
}

static bool names_device(const preference *w)
{
    return w->kind == PREFERENCE_METHOD && w->method.on_device;
}

bool may_prefer_host(const settings *s, const abilities *can, collective which)
{
    return may_prefer(s, can, which, names_host);
}

bool may_use_device(const settings *s, const abilities *can, collective which)
{
    return can->device && (s->device != DEVICE_SHM || may_prefer(s, can, which, names_device));
}

static bool leaves_flat(const preference *w)
{
    return w->kind == PREFERENCE_HOST || (w->kind == PREFERENCE_METHOD && !is_flat(&w->method));
}

/* A size below which no rule leaves the flat algorithm. It may be lower than need be. */
static size_t first_ruled_size(const rule_list *list, const problem *x, form shape)
{
    size_t first = SIZE_MAX, kept = 0; /* earlier rules keep the sizes below `kept` on the node */
    for (size_t i = 0; i < list->count; i++) {
        const rule *const r = &list->rules[i];
        const bounds sizes = r->bounds[BY_BYTES];
        if (!rule_covers(r, x, shape) || r->preference.kind == PREFERENCE_NONE)
            continue;
        /* Open MPI may count all ranks' blocks together. */
        const size_t from = sizes.from / (r->source == SOURCE_RULES ? 1 : (size_t)x->ranks);
        if (leaves_flat(&r->preference))
            first = smaller(first, larger(from, kept));
        else if (from <= kept)
            kept = larger(kept, sizes.below);
    }
    return first;
}

size_t eager_limit(const settings *s, const abilities *can, collective which, int ranks, form shape)
{
    const selection standing = find_standing_preference(s, can, which);
    const bool has_form = is_neighborhood(which) || ranks <= FAN_IN;
    if (!can->node || !has_form || (shape != BLOCKING && s->device != DEVICE_SHM && can->device) ||
        leaves_flat(standing.preference) ||
        (s->reproducible && (which == REDUCE || is_reduce_scatter(which)) && ranks > 2))
        return 0;
    if (standing.source != SOURCE_DEFAULT)
        return EAGER_BYTES + 1;
    const problem x = {.collective = which, .ranks = ranks};
    return smaller(EAGER_BYTES + 1, first_ruled_size(&s->book.lists[which], &x, shape));
}
