/* The functions that return an int return an MPI error class. */
#include "mpi/datatype/invocation.h"

#include <limits.h>
#include <stdlib.h>

typedef enum { INPUT, OUTPUT } role;

/* ---- Buffers, from MPI's addresses, counts and types ---- */

static buffer *buffer_for(invocation *v, role which)
{
    return which == INPUT ? &v->call.in : &v->call.out;
}

__attribute__((noinline)) static int stage(invocation *v, role which, const datatype *type,
                                           intptr_t address, size_t count, buffer *b)
{
    gpu_place place = {0};
    is_on_gpu((const void *)(address + type->true_start), &place);
    if (!count || !type->size || (!place.driver && datatype_can_be_cut(type)))
        return MPI_SUCCESS;
    staged *const s = arena_take(&v->room, sizeof *s);
    if (!s)
        return MPI_ERR_NO_MEM;
    *s = (staged){type, address, count, which == OUTPUT, place, .next = v->staged};
    /* Any thread may advance a request, and a user's function may want its vector whole. */
    if (!staged_open(s, !v->references && !(v->call.reducer && v->call.reducer->apply), b))
        return MPI_ERR_NO_MEM;
    v->staged = s;
    v->bytes_on_gpu += place.driver ? count * type->size : 0;
    return MPI_SUCCESS;
}

static inline void note_reach(invocation *v, role which, const datatype *type, intptr_t address,
                              size_t count)
{
    if (!count || !type->size)
        return;
    const ptrdiff_t last = (ptrdiff_t)(count - 1) * type->extent;
    const uintptr_t first = (uintptr_t)(address + type->true_start);
    reach *const r = &v->reach[which];
    r->low = smaller(r->low, first + (uintptr_t)(last < 0 ? last : 0));
    r->high = larger(r->high, first + (uintptr_t)((last < 0 ? 0 : last) + type->true_extent));
    v->input_bytes += which == INPUT ? count * type->size : 0;
}

static inline int view(invocation *v, role which, const datatype *type, intptr_t address,
                       size_t count, buffer *b)
{
    note_reach(v, which, type, address, count);
    /* A single run has its only gaps outside it. */
    const bool is_packed = type->packed || (count == 1 && datatype_is_one_run(type));
    *b = (buffer){.base = (char *)(address + (is_packed ? type->true_start : 0)),
                  .layout = is_packed ? NULL : &type->layout};
    return datatype_can_be_cut(type) && !gpus.may_be_used
               ? MPI_SUCCESS
               : stage(v, which, type, address, count, b);
}

static int find_type(invocation *v, MPI_Datatype handle, const datatype **type)
{
    if (v->last_type && v->last_type->handle == handle) {
        *type = v->last_type;
        return MPI_SUCCESS;
    }
    const int error = datatype_describe(handle, &v->room, type);
    if (error)
        return error;
    v->last_type = *type;
    if (!(*type)->predefined && v->references)
        references_add(v->references, HELD_TYPE, (uintptr_t)handle);
    return MPI_SUCCESS;
}

/* Programs pass a null type where there is no data. */
static MPI_Datatype type_of(const side *s, bool has_data)
{
    return has_data || s->type != MPI_DATATYPE_NULL ? s->type : MPI_BYTE;
}

/* Sets *bytes to the size of one block. */
static int equal_blocks(invocation *v, role which, const side *s, int blocks, size_t *bytes)
{
    const datatype *type;
    const int error = s->count < 0                 ? MPI_ERR_COUNT
                      : s->address == MPI_IN_PLACE ? MPI_ERR_BUFFER
                                                   : find_type(v, type_of(s, s->count), &type);
    if (error)
        return error;
    *bytes = (size_t)s->count * type->size;
    v->bytes = larger(v->bytes, *bytes * (size_t)blocks);
    return view(v, which, type, (intptr_t)s->address, (size_t)s->count * (size_t)blocks,
                buffer_for(v, which));
}

static inline MPI_Count count_at(const arguments *a, const side *s, size_t i)
{
    return a->large ? ((const MPI_Count *)s->counts)[i] : ((const int *)s->counts)[i];
}

/* NULL unless the blocks go by edge. */
static inline const int *neighbors_for(const invocation *v, role which)
{
    const problem *const x = &v->call.problem;
    return !is_neighborhood(x->collective) ? NULL
           : which == INPUT                ? x->neighborhood->destinations.ranks
                                           : x->neighborhood->sources.ranks;
}

/* What is listed for an edge to MPI_PROC_NULL is ignored. */
static inline MPI_Count length_at(const arguments *a, const side *s, const int *neighbors, size_t i)
{
    return neighbors && neighbors[i] == NOBODY ? 0 : count_at(a, s, i);
}

static ptrdiff_t place_at(const arguments *a, const side *s, size_t i)
{
    return a->large || a->collective == NEIGHBOR_ALLTOALLW ? ((const MPI_Aint *)s->places)[i]
                                                           : ((const int *)s->places)[i];
}

/* NULL without memory. */
static size_t *room_for_starts(invocation *v, size_t blocks)
{
    return arena_take(&v->room, (blocks + 1) * sizeof(size_t));
}

/* Sets the starts, and whether the blocks follow each other in memory, packed, from *first on. */
static int measure_blocks(const arguments *a, const side *s, const int *neighbors,
                          const datatype *type, size_t count, size_t *starts, bool *adjacent,
                          ptrdiff_t *first)
{
    MPI_Count elements = 0;
    *adjacent = type->packed;
    for (size_t i = 0; i < count; i++) {
        const MPI_Count length = length_at(a, s, neighbors, i);
        if (length < 0)
            return MPI_ERR_COUNT;
        if (!elements)
            *first = place_at(a, s, i);
        *adjacent &= !length || place_at(a, s, i) == *first + elements;
        elements += length;
        starts[i + 1] = (size_t)elements * type->size;
    }
    return MPI_SUCCESS;
}

/* With `type` NULL, each block has its own, and its place is counted in bytes. */
static int list_blocks(invocation *v, role which, const arguments *a, const side *s,
                       const datatype *type, size_t count, size_t *starts)
{
    buffer *const blocks = arena_take(&v->room, count * sizeof *blocks);
    if (!blocks)
        return MPI_ERR_NO_MEM;
    *buffer_for(v, which) = (buffer){.blocks = blocks, .starts = starts, .block_count = count};
    for (size_t i = 0; i < count; i++) {
        const MPI_Count length = length_at(a, s, neighbors_for(v, which), i);
        const datatype *own = type;
        blocks[i] = packed_buffer(NULL);
        starts[i + 1] = starts[i];
        if (length == 0)
            continue;
        int error = length < 0 ? MPI_ERR_COUNT : type ? 0 : find_type(v, s->types[i], &own);
        const ptrdiff_t place = place_at(a, s, i) * (type ? type->extent : 1);
        if (error ||
            (error = view(v, which, own, (intptr_t)s->address + place, (size_t)length, &blocks[i])))
            return error;
        starts[i + 1] += (size_t)length * own->size;
    }
    return MPI_SUCCESS;
}

/* Sets the problem's starts too. */
static int unequal_blocks(invocation *v, role which, const arguments *a, const side *s, int peers)
{
    const size_t count = (size_t)peers;
    const bool own_types = a->collective == ALLTOALLW || a->collective == NEIGHBOR_ALLTOALLW;
    if (s->address == MPI_IN_PLACE)
        return MPI_ERR_BUFFER;
    if (!s->counts || !s->places || (own_types && !s->types))
        return MPI_ERR_ARG;
    size_t *const starts = room_for_starts(v, count);
    if (!starts)
        return MPI_ERR_NO_MEM;
    starts[0] = 0;
    const datatype *type = NULL;
    bool adjacent = false;
    ptrdiff_t first = 0;
    int error = own_types ? MPI_SUCCESS : find_type(v, type_of(s, false), &type);
    if (!error && type)
        error =
            measure_blocks(a, s, neighbors_for(v, which), type, count, starts, &adjacent, &first);
    if (!error && type && starts[count] && s->type == MPI_DATATYPE_NULL)
        error = MPI_ERR_TYPE;
    if (!error)
        error = adjacent ? view(v, which, type, (intptr_t)s->address + first * type->extent,
                                starts[count] ? quotient(starts[count], type->size) : 0,
                                buffer_for(v, which))
                         : list_blocks(v, which, a, s, type, count, starts);
    if (error)
        return error;
    *(which == INPUT ? &v->call.problem.in_starts : &v->call.problem.out_starts) = starts;
    v->bytes = larger(v->bytes, starts[count]);
    return MPI_SUCCESS;
}

/* Programs often pass their own block's place where MPI wants MPI_IN_PLACE. */
static bool lies_in_own_place(const call *c)
{
    const problem *const x = &c->problem;
    const bool scatters = is_scatter(x->collective);
    if ((!scatters && !is_gather(x->collective)) || x->remote_ranks || c->spare)
        return false;
    const size_t *const starts = scatters ? x->in_starts : x->out_starts;
    const size_t at = starts ? starts[x->rank] : (size_t)x->rank * x->bytes;
    const size_t bytes = starts ? x->own_bytes : x->bytes;
    const char *const single = bytes ? buffer_address(scatters ? &c->out : &c->in, 0, bytes) : NULL;
    return single && single == buffer_address(scatters ? &c->in : &c->out, at, bytes);
}

/* For an input and an output that reach into each other. */
static int separate_input(invocation *v)
{
    /* A halo's ghost cells lie among those that it sends. If the same bytes were both, no host
     * would get long blocks right. */
    if (is_neighborhood(v->call.problem.collective) &&
        problem_longest_block(&v->call.problem) > PAGE_BYTES)
        return MPI_SUCCESS;
    if ((v->call.problem.in_place = lies_in_own_place(&v->call)))
        return MPI_SUCCESS;
    if (!(v->input_copy = malloc(v->input_bytes)))
        return MPI_ERR_NO_MEM;
    v->input = v->call.in;
    v->call.in = packed_buffer(v->input_copy);
    return MPI_SUCCESS;
}

/* ---- Problems ---- */

/* Gather, scatter and their v-forms: the root has `many` blocks, and the others have `one`. */
static inline int describe_rooted(invocation *v, const arguments *a, role many_role,
                                  const side *many, const side *one)
{
    problem *const x = &v->call.problem;
    const bool unequal = traits_of(a->collective)->uneven;
    int error = MPI_SUCCESS;
    x->in_place = rank_is_root(x) && !x->remote_ranks && one->address == MPI_IN_PLACE;
    if (x->root >= 0 && !x->in_place)
        error = equal_blocks(v, !many_role, one, 1, unequal ? &x->own_bytes : &x->bytes);
    if (error || !rank_is_root(x))
        return error;
    const size_t own = x->bytes;
    error = unequal ? unequal_blocks(v, many_role, a, many, peers_of(x))
                    : equal_blocks(v, many_role, many, peers_of(x), &x->bytes);
    if (error || x->remote_ranks)
        return error;
    const size_t *const starts = many_role == INPUT ? x->in_starts : x->out_starts;
    const size_t single = unequal ? x->own_bytes : own;
    const size_t listed = unequal ? starts[x->rank + 1] - starts[x->rank] : x->bytes;
    x->own_bytes = unequal ? listed : 0;
    /* A root that expects nothing of itself may still offer a block. */
    if (!x->in_place && (listed || !unequal))
        v->call.spare = (ptrdiff_t)(many_role == INPUT ? single - listed : listed - single);
    return MPI_SUCCESS;
}

/* Allgather and alltoall. */
static inline int describe_equal_exchange(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const bool personal = traits_of(a->collective)->personal;
    size_t arriving = 0;
    int error = equal_blocks(v, OUTPUT, &a->receive, peers_of(x), &arriving);
    x->bytes = arriving;
    if (!error && !x->in_place)
        error = equal_blocks(v, INPUT, &a->send, personal ? peers_of(x) : 1, &x->bytes);
    if (x->remote_ranks) {
        x->remote_bytes = arriving;
        return error;
    }
    v->call.spare = (ptrdiff_t)(arriving - x->bytes);
    if (!personal)
        x->bytes = arriving;
    return error;
}

static int describe_unequal_exchange(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    int error = unequal_blocks(v, OUTPUT, a, &a->receive, peers_of(x));
    if (error)
        return error;
    if (traits_of(a->collective)->personal)
        return x->in_place ? MPI_SUCCESS : unequal_blocks(v, INPUT, a, &a->send, peers_of(x));
    const size_t listed = x->remote_ranks ? 0 : x->out_starts[x->rank + 1] - x->out_starts[x->rank];
    x->bytes = x->out_starts[peers_of(x)];
    x->own_bytes = listed;
    if (!x->in_place)
        error = equal_blocks(v, INPUT, &a->send, 1, &x->own_bytes);
    const size_t given = x->own_bytes;
    if (error || x->remote_ranks)
        return error;
    x->own_bytes = listed;
    v->call.spare = (ptrdiff_t)(listed - given);
    return MPI_SUCCESS;
}

/* A side whose edges all lead nowhere may hold anything. */
static int describe_edges(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const coll_traits *const t = traits_of(a->collective);
    if (!x->neighborhood)
        return MPI_ERR_TOPOLOGY;
    const edge_list *const from = &x->neighborhood->sources, *const to =
                                                                 &x->neighborhood->destinations;
    x->in_place = false;
    const int error = !has_ends(from) ? MPI_SUCCESS
                      : t->uneven
                          ? unequal_blocks(v, OUTPUT, a, &a->receive, from->degree)
                          : equal_blocks(v, OUTPUT, &a->receive, from->degree, &x->remote_bytes);
    if (error || !has_ends(to))
        return error;
    return t->uneven && t->personal
               ? unequal_blocks(v, INPUT, a, &a->send, to->degree)
               : equal_blocks(v, INPUT, &a->send, t->personal ? to->degree : 1, &x->own_bytes);
}

/* Counts the whole vector and this rank's share of it. */
static int describe_shares(invocation *v, const arguments *a, side *whole, side *share)
{
    problem *const x = &v->call.problem;
    if (!a->send.counts)
        return MPI_ERR_ARG;
    size_t *const starts = room_for_starts(v, (size_t)x->ranks);
    if (!starts)
        return MPI_ERR_NO_MEM;
    starts[0] = 0;
    for (size_t i = 0; i < (size_t)x->ranks; i++) {
        if (count_at(a, &a->send, i) < 0)
            return MPI_ERR_COUNT;
        if (count_at(a, &a->send, i) && a->send.type == MPI_DATATYPE_NULL)
            return MPI_ERR_TYPE;
        whole->count += count_at(a, &a->send, i);
        starts[i + 1] = (size_t)whole->count * v->reducer.type->size;
    }
    share->count = count_at(a, &a->send, (size_t)x->rank);
    x->in_starts = starts;
    return MPI_SUCCESS;
}

static int describe_scattered_reduction(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const bool unequal = traits_of(a->collective)->uneven;
    side whole = a->send, share = a->receive;
    size_t whole_bytes = 0, share_bytes = 0;
    whole.count *= x->ranks;
    int error = unequal ? describe_shares(v, a, &whole, &share) : 0;
    if (x->in_place)
        whole.address = share.address;
    if (!error)
        error = equal_blocks(v, x->in_place ? OUTPUT : INPUT, &whole, 1, &whole_bytes);
    if (!error && !x->in_place)
        error = equal_blocks(v, OUTPUT, &share, 1, &share_bytes);
    x->bytes = unequal ? whole_bytes : whole_bytes / (size_t)x->ranks;
    return error;
}

static inline int describe_reduction(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const datatype *type;
    if (a->op == MPI_OP_NULL || !a->op || a->op == MPI_REPLACE || a->op == MPI_NO_OP)
        return x->root == ROOT_IS_BESIDE_ME ? MPI_SUCCESS : MPI_ERR_OP;
    const bool is_untyped = a->send.type == MPI_DATATYPE_NULL && !a->send.count;
    int error = find_type(v, is_untyped ? MPI_BYTE : a->send.type, &type);
    if (error)
        return x->root == ROOT_IS_BESIDE_ME ? MPI_SUCCESS : error;
    v->undefined_operation = !reducer_describe(&v->reducer, a->op, type) && !is_untyped;
    v->call.reducer = &v->reducer.reducer;
    if (v->references && v->call.reducer->apply)
        references_add(v->references, HELD_OP, (uintptr_t)a->op);
    const bool scatters = traits_of(a->collective)->personal;
    /* On a predefined type, a user's function often sees structures or lists, which must not be
     * cut. */
    if (v->call.reducer->wants_whole && !scatters && a->send.count > 0 && a->send.count <= INT_MAX)
        v->reducer.reducer.unit *= (size_t)a->send.count;
    x->unit = v->reducer.reducer.unit;
    x->commutes = v->reducer.commutes;

    const bool has_output = !collective_has_root(a->collective) || rank_is_root(x);
    /* MPI forbids one buffer for both, but hosts let it pass and programs do it. */
    x->in_place = has_output && !x->remote_ranks &&
                  (x->in_place || (a->send.address == a->receive.address &&
                                   (a->send.address || a->send.count > 0)));
    if (scatters)
        return describe_scattered_reduction(v, a);
    if (x->root >= 0 && !x->in_place)
        error = equal_blocks(v, INPUT, &a->send, 1, &x->bytes);
    return error || !has_output ? error : equal_blocks(v, OUTPUT, &a->receive, 1, &x->bytes);
}

static inline int describe_root(problem *x, int root)
{
    x->root = root;
    if (x->remote_ranks && (root == MPI_ROOT || root == MPI_PROC_NULL))
        x->root = root == MPI_ROOT ? ROOT_IS_ME : ROOT_IS_BESIDE_ME;
    else if (root < 0 || root >= peers_of(x))
        return MPI_ERR_ROOT;
    return MPI_SUCCESS;
}

static inline int describe(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    v->call.in = v->call.out = packed_buffer(NULL);
    v->call.reducer = NULL;
    v->undefined_operation = false;
    v->bytes = 0;
    v->staged = NULL;
    v->bytes_on_gpu = 0;
    v->call.spare = 0;
    v->call.outer = NULL;
    v->call.withholds = false;
    v->reach[INPUT] = v->reach[OUTPUT] = (reach){UINTPTR_MAX, 0};
    v->input_bytes = 0;
    v->input_copy = NULL;
    v->last_type = NULL;
    v->room = arena_in(v->space, sizeof v->space, true);
    x->collective = a->collective;
    x->in_place = a->send.address == MPI_IN_PLACE && !x->remote_ranks;
    if (describe_root(x, a->root))
        return MPI_ERR_ROOT;
    const coll_traits *const c = traits_of(a->collective);
    if (c->reduces)
        return x->remote_ranks && is_prefix_sum(a->collective) ? MPI_ERR_COMM
                                                               : describe_reduction(v, a);
    if (c->by_edge)
        return describe_edges(v, a);
    if (c->direction == ALL_TO_ROOT)
        return describe_rooted(v, a, OUTPUT, &a->receive, &a->send);
    if (c->collects)
        return c->uneven ? describe_unequal_exchange(v, a) : describe_equal_exchange(v, a);
    if (c->personal)
        return describe_rooted(v, a, INPUT, &a->send, &a->receive);
    if (a->collective == BARRIER || x->root == ROOT_IS_BESIDE_ME)
        return MPI_SUCCESS;
    return equal_blocks(v, OUTPUT, &a->receive, 1, &x->bytes);
}

int invocation_describe(invocation *v, const arguments *a)
{
    const int error = describe(v, a);
    const reach in = v->reach[INPUT], out = v->reach[OUTPUT];
    return !error && in.low < out.high && out.low < in.high ? separate_input(v) : error;
}

/* An output is packed first too, unless a reduction fills it: a sender may leave some of it
 * unwritten. */
void invocation_load(const invocation *v)
{
    for (const staged *s = v->staged; s; s = s->next)
        if (!s->is_output || v->call.problem.in_place || !v->call.reducer)
            staged_load(s);
    if (v->input_copy)
        buffer_read(&v->input, 0, v->input_bytes, v->input_copy);
}

void invocation_store(const invocation *v)
{
    const problem *const x = &v->call.problem;
    for (const staged *s = v->staged; s; s = s->next)
        if (s->is_output && !(x->collective == BCAST && rank_is_root(x)) &&
            !(x->collective == EXSCAN && x->rank == 0))
            staged_store(s);
}

void invocation_release(invocation *v)
{
    if (v->input_copy)
        free(v->input_copy);
    for (; v->staged; v->staged = v->staged->next)
        staged_close(v->staged);
    arena_release(&v->room);
}
