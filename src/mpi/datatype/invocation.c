/* The functions that return an int return an MPI error class. */
#include "mpi/datatype/invocation.h"

#include <stdlib.h>

void invocation_begin(invocation *v)
{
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
}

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

int invocation_find_type(invocation *v, MPI_Datatype handle, const datatype **type)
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

int invocation_take_equal(invocation *v, role which, const side *s, int blocks, size_t *bytes)
{
    const datatype *type;
    const int error = s->count < 0 ? MPI_ERR_COUNT
                      : s->address == MPI_IN_PLACE
                          ? MPI_ERR_BUFFER
                          : invocation_find_type(v, type_of(s, s->count), &type);
    if (error)
        return error;
    *bytes = (size_t)s->count * type->size;
    v->bytes = larger(v->bytes, *bytes * (size_t)blocks);
    return view(v, which, type, (intptr_t)s->address, (size_t)s->count * (size_t)blocks,
                buffer_for(v, which));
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

size_t *invocation_room_for_starts(invocation *v, size_t blocks)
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
        int error = length < 0 ? MPI_ERR_COUNT
                    : type     ? 0
                               : invocation_find_type(v, s->types[i], &own);
        const ptrdiff_t place = place_at(a, s, i) * (type ? type->extent : 1);
        if (error ||
            (error = view(v, which, own, (intptr_t)s->address + place, (size_t)length, &blocks[i])))
            return error;
        starts[i + 1] += (size_t)length * own->size;
    }
    return MPI_SUCCESS;
}

int invocation_take_unequal(invocation *v, role which, const arguments *a, const side *s, int peers)
{
    const size_t count = (size_t)peers;
    const bool own_types = a->collective == ALLTOALLW || a->collective == NEIGHBOR_ALLTOALLW;
    if (s->address == MPI_IN_PLACE)
        return MPI_ERR_BUFFER;
    if (!s->counts || !s->places || (own_types && !s->types))
        return MPI_ERR_ARG;
    size_t *const starts = invocation_room_for_starts(v, count);
    if (!starts)
        return MPI_ERR_NO_MEM;
    starts[0] = 0;
    const datatype *type = NULL;
    bool adjacent = false;
    ptrdiff_t first = 0;
    int error = own_types ? MPI_SUCCESS : invocation_find_type(v, type_of(s, false), &type);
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

int invocation_separate_input(invocation *v)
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
