/* Short calls that fast.h does not take itself: those with uneven blocks, neighbours, derived types
 * or a user's operation, and nonblocking ones. */
#include "exec/shm/eager_halo.h"
#include "mpi/comm/topology.h"
#include "mpi/dispatch/fast.h"
#include "mpi/request/request.h"

typedef struct {
    const arguments *arguments;
    size_t below; /* the size that no block may reach */
    size_t most;  /* of the bytes of each side */
    /* The latest type, which the next block is likely to have. */
    MPI_Datatype handle;
    const datatype *type;
    arena room;
} decoder;

/* A request would have to hold on to a derived type. One that is not cached yet is described here
 * only if the long way is unlikely to do so again. */
static inline const datatype *type_of(decoder *d, MPI_Datatype handle, MPI_Count count)
{
    if (d->type && handle == d->handle)
        return d->type;
    const datatype *type = datatype_if_predefined(handle);
    if (!type && d->arguments->form == BLOCKING && !(type = datatype_if_cached(handle))) {
        MPI_Count size = 0;
        if (handle == MPI_DATATYPE_NULL || !handle || PMPI_Type_size_x(handle, &size) ||
            size > (MPI_Count)EAGER_BYTES || (size_t)(size * count) >= d->below)
            return NULL;
        const bool is_one_piece =
            d->arguments->collective == BCAST && size * count <= (MPI_Count)KiB;
        type = is_one_piece ? datatype_if_new(handle, &d->room) : NULL;
        if (!type && datatype_describe(handle, &d->room, &type))
            return NULL;
    }
    d->handle = handle;
    return d->type = type;
}

/* A place is counted in elements, or where each block has its own type, in bytes. */
ALWAYS_INLINE bool decode_block(decoder *d, eager_block *b, const side *s, MPI_Datatype handle,
                                MPI_Count count, ptrdiff_t place)
{
    *b = (eager_block){0};
    if (!count && s->types)
        return true;
    const datatype *const type = (size_t)count <= EAGER_BYTES ? type_of(d, handle, count) : NULL;
    if (!type || (b->bytes = (size_t)count * type->size) >= d->below)
        return false;
    const buffer data =
        datatype_buffer(type, (intptr_t)s->address + place * (s->types ? 1 : type->extent));
    b->base = data.base;
    b->layout = data.layout;
    return true;
}

/* A block for each of so many ranks, or with 0 a single one. */
ALWAYS_INLINE bool decode_side(decoder *d, eager_block *list, const side *s, int ranks)
{
    const collective which = d->arguments->collective;
    const bool is_listed = ranks && traits_of(which)->uneven;
    if (!s->address || s->address == MPI_IN_PLACE ||
        (is_listed && (!s->counts || !s->places || (which == ALLTOALLW && !s->types))))
        return false;
    size_t bytes = 0;
    for (int peer = 0; peer < ranks || !peer; bytes += list[peer++].bytes)
        if (!decode_block(d, &list[peer], s, s->types ? s->types[peer] : s->type,
                          is_listed ? ((const int *)s->counts)[peer] : s->count,
                          is_listed ? ((const int *)s->places)[peer] : peer * s->count))
            return false;
    d->most = larger(d->most, bytes);
    return true;
}

/* The long way deals with equal blocks that differ from their places, and passes over empty calls.
 */
static inline bool decode_blocks(decoder *d, eager_call *e, const problem *x)
{
    const arguments *const a = d->arguments;
    const coll_traits *const t = traits_of(a->collective);
    const bool sends = t->direction != ROOT_TO_ALL || x->rank == a->root;
    const bool receives = t->direction != ALL_TO_ROOT || x->rank == a->root;
    if (receives && !decode_side(d, e->out, &a->receive, t->collects ? x->ranks : 0))
        return false;
    if (a->collective == BCAST ||
        (receives && is_gather(a->collective) && a->send.address == MPI_IN_PLACE))
        e->in[0] = e->out[t->collects ? x->rank : 0];
    else if (a->collective == ALLTOALL && a->send.address == MPI_IN_PLACE)
        memcpy(e->in, e->out, (size_t)x->ranks * sizeof *e->in);
    else if (sends && !decode_side(d, e->in, &a->send, t->personal ? x->ranks : 0))
        return false;
    return (d->most || only_pairs_know_sizes(a->collective)) &&
           (t->uneven || !sends || !receives || e->in[0].bytes == e->out[0].bytes);
}

/* 0 unless all ranks' shares are equal. */
static inline MPI_Count equal_share(const int *counts, int ranks)
{
    for (int rank = 1; counts && rank < ranks; rank++)
        if (counts[rank] != counts[0])
            return 0;
    return counts ? counts[0] : 0;
}

/* A user's function must not run inside a call that only starts a collective. */
static inline bool decode_sum(decoder *d, eager_call *e, host_reducer *users, const problem *x)
{
    packed_call *const p = &e->packed;
    const arguments *const a = d->arguments;
    const MPI_Count count =
        a->collective == REDUCE_SCATTER ? equal_share(a->send.counts, x->ranks) : a->send.count;
    const bool scatters = is_reduce_scatter(a->collective);
    const bool receives = a->collective != REDUCE || x->rank == a->root;
    const datatype *const type =
        count > 0 && (size_t)count <= EAGER_BYTES ? type_of(d, a->send.type, count) : NULL;
    const bool has_gaps = type && !type->packed;
    if (!type || (has_gaps ? a->form != BLOCKING : type->true_start != 0) || !type->size ||
        !a->op || a->op == MPI_OP_NULL || a->op == MPI_REPLACE || a->op == MPI_NO_OP)
        return false;
    const operation op = predefined_operation(a->op);
    if (!(p->kernel = type->kernels[op])) {
        if (op < OPERATIONS || (scatters && type->predefined) || a->form != BLOCKING ||
            job.settings.reproducible || !reducer_describe(users, a->op, type))
            return false;
        p->users = &users->reducer;
    }
    p->out = (char *)a->receive.address;
    p->in_place = receives && (a->send.address == MPI_IN_PLACE || a->send.address == p->out);
    p->in = p->in_place ? p->out : a->send.address;
    p->bytes = (size_t)count * type->size;
    d->most = p->bytes * (scatters ? (size_t)x->ranks : 1);
    e->gaps = has_gaps ? &type->layout : NULL;
    return p->bytes < d->below && p->in != MPI_IN_PLACE && p->out != MPI_IN_PLACE &&
           (has_gaps ? d->most <= EAGER_BYTES
                     : eager_takes(p) && (p->in_place || !receives || lie_apart(p, x->ranks)));
}

static inline bool decode(decoder *d, eager_call *e, host_reducer *users, const problem *x)
{
    const arguments *const a = d->arguments;
    e->packed = (packed_call){a->collective, .root = a->root, .unit = 1};
    e->gaps = NULL;
    return (unsigned)a->root < (unsigned)x->ranks &&
           (a->collective == BARRIER ||
            (moves_blocks(a->collective) ? decode_blocks(d, e, x) : decode_sum(d, e, users, x)));
}

/* A block for each edge, or a single one for all. */
ALWAYS_INLINE bool decode_edges(decoder *d, eager_block *list, const side *s,
                                const edge_list *edges, bool has_many)
{
    const bool is_listed = has_many && traits_of(d->arguments->collective)->uneven;
    const bool has_types = d->arguments->collective == NEIGHBOR_ALLTOALLW;
    if (!has_ends(edges))
        return true;
    if (edges->degree > EAGER_EDGES || !s->address || s->address == MPI_IN_PLACE ||
        (is_listed && (!s->counts || !s->places || (has_types && !s->types))))
        return false;
    size_t bytes = 0;
    for (int i = 0; i < (has_many ? edges->degree : 1); i++) {
        if (has_many && edges->ranks[i] == NOBODY)
            continue;
        if (!decode_block(d, &list[i], s, has_types ? s->types[i] : s->type,
                          is_listed ? ((const int *)s->counts)[i] : s->count,
                          has_types   ? ((const MPI_Aint *)s->places)[i]
                          : is_listed ? ((const int *)s->places)[i]
                                      : i * s->count))
            return false;
        bytes += list[i].bytes;
    }
    d->most = larger(d->most, bytes);
    return true;
}

ALWAYS_INLINE bool decode_halo(decoder *d, eager_halo *h, problem *edges, const problem *x)
{
    const arguments *const a = d->arguments;
    const neighborhood *const n = x->neighborhood;
    edges->collective = a->collective;
    edges->rank = x->rank;
    return (edges->neighborhood = n) &&
           decode_edges(d, h->in, &a->send, &n->destinations, traits_of(a->collective)->personal) &&
           decode_edges(d, h->out, &a->receive, &n->sources, true);
}

static void watch_short(entry *e, context *x, const decoder *d)
{
    fast_watch(e, x, d->arguments, 0, NULL);
    e->bytes = d->most;
}

static bool start(decoder *d, context *x, entry *e)
{
    const arguments *const a = d->arguments;
    request *const r = a->request && progress_is_hooked() ? request_create(x, a) : NULL;
    if (!r)
        return false;
    r->is_described = false;
    work *const w = &r->work;
    if (!(is_neighborhood(a->collective)
              ? decode_halo(d, &w->halo.blocks, &w->halo.edges, &x->blank)
              : decode(d, &w->eager.call, NULL, &x->blank))) {
        request_discard(r);
        return false;
    }
    if (e)
        watch_short(e, x, d);
    request_issue_eager(r, a->collective, e, a->request);
    return true;
}

/* These two return STATUS_PENDING if the call is not short after all. */
static status run_short(decoder *d, context *x, entry *e)
{
    eager_call call;
    host_reducer users;
    if (!decode(d, &call, &users, &x->blank))
        return STATUS_PENDING;
    if (e)
        watch_short(e, x, d);
    return eager_call_run(x->team, &call);
}

__attribute__((noinline)) static status run_halo(decoder *d, context *x, entry *e)
{
    problem edges;
    eager_halo h;
    if (!decode_halo(d, &h, &edges, &x->blank))
        return STATUS_PENDING;
    if (e)
        watch_short(e, x, d);
    return eager_halo_run(x->team, &edges, &h);
}

bool fast_call_short(const arguments *a, context *x, int *code, entry *e)
{
    const bool is_halo = is_neighborhood(a->collective);
    if (x->declined || (serves_only_neighbors(x) && !is_halo))
        return false;
    size_t space[2 * DATATYPE_ROOM / sizeof(size_t)];
    decoder d = {a, resolved_eager_below(&x->resolved, &x->can, &x->blank, a->collective, a->form),
                 .room = arena_in(space, sizeof space, false)};
    if (!d.below)
        return false;
    if (a->form == NONBLOCKING)
        return start(&d, x, e);
    const status outcome = is_halo ? run_halo(&d, x, e) : run_short(&d, x, e);
    if (outcome == STATUS_PENDING)
        return false;
    if (e)
        accounts_end(e);
    if (outcome != STATUS_DONE)
        *code = raise_error(a->comm, a->collective, error_class_of(outcome));
    return true;
}
