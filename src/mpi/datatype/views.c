#include "mpi/datatype/views.h"

#include "mpi/datatype/pack.h"

#include <stdlib.h>

static buffer *buffer_for(invocation *v, role which)
{
    return which == INPUT ? &v->call.in : &v->call.out;
}

static int stage(invocation *v, role which, const datatype *type, size_t count, buffer *b)
{
    staged *const s = malloc(sizeof *s + count * type->size);
    if (!s)
        return MPI_ERR_NO_MEM;
    *s = (staged){type, b->base, count, which == OUTPUT, v->staged};
    v->staged = s;
    *b = packed_buffer(s->packed);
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
    *b = datatype_buffer(type, address);
    if (count == 1 && type->layout.run == type->size) /* its only gaps are outside it */
        *b = packed_buffer((void *)(address + type->true_start));
    return datatype_can_be_cut(type) || !count ? MPI_SUCCESS : stage(v, which, type, count, b);
}

int find_type(invocation *v, MPI_Datatype handle, const datatype **type)
{
    const bool has_room = v->own_type.handle == MPI_DATATYPE_NULL;
    if (!has_room && v->own_type.handle == handle) {
        *type = &v->own_type;
        return MPI_SUCCESS;
    }
    const int error = datatype_find(handle, has_room ? &v->own_type : NULL, type);
    if (!error && !(*type)->predefined && v->references)
        references_add(v->references, HELD_TYPE, (uintptr_t)handle);
    return error;
}

/* Programs pass a null type where there is no data. */
static MPI_Datatype type_of(const side *s, bool has_data)
{
    return has_data || s->type != MPI_DATATYPE_NULL ? s->type : MPI_BYTE;
}

int equal_blocks(invocation *v, role which, const side *s, int blocks, size_t *bytes)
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

static ptrdiff_t place_at(const arguments *a, const side *s, size_t i)
{
    return a->large ? ((const MPI_Aint *)s->places)[i] : ((const int *)s->places)[i];
}

size_t *room_for_starts(invocation *v, role which, size_t blocks)
{
    if (blocks < LENGTH(v->few_starts[which]))
        return v->few_starts[which];
    return v->starts[which] = malloc((blocks + 1) * sizeof(size_t));
}

/* Sets the starts, and whether the blocks follow each other in memory, packed, from *first on. */
static int measure_blocks(const arguments *a, const side *s, const datatype *type, size_t count,
                          size_t *starts, bool *adjacent, ptrdiff_t *first)
{
    MPI_Count elements = 0;
    *adjacent = type->packed;
    for (size_t i = 0; i < count; i++) {
        const MPI_Count length = count_at(a, s, i);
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
    buffer *const blocks = v->blocks[which] = malloc(count * sizeof *blocks);
    if (!blocks)
        return MPI_ERR_NO_MEM;
    *buffer_for(v, which) = (buffer){.blocks = blocks, .starts = starts, .block_count = count};
    for (size_t i = 0; i < count; i++) {
        const MPI_Count length = count_at(a, s, i);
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

int unequal_blocks(invocation *v, role which, const arguments *a, const side *s, int peers)
{
    const size_t count = (size_t)peers;
    const bool own_types = a->collective == ALLTOALLW;
    if (s->address == MPI_IN_PLACE)
        return MPI_ERR_BUFFER;
    if (!s->counts || !s->places || (own_types && !s->types))
        return MPI_ERR_ARG;
    size_t *const starts = room_for_starts(v, which, count);
    if (!starts)
        return MPI_ERR_NO_MEM;
    starts[0] = 0;
    const datatype *type = NULL;
    bool adjacent = false;
    ptrdiff_t first = 0;
    int error = own_types ? MPI_SUCCESS : find_type(v, type_of(s, false), &type);
    if (!error && type)
        error = measure_blocks(a, s, type, count, starts, &adjacent, &first);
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

int separate_input(invocation *v)
{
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
            host_pack(s->type, s->elements, s->count, (void *)s->packed);
    if (v->input_copy)
        buffer_read(&v->input, 0, v->input_bytes, v->input_copy);
}

void invocation_store(const invocation *v)
{
    const problem *const x = &v->call.problem;
    for (const staged *s = v->staged; s; s = s->next)
        if (s->is_output && !(x->collective == BCAST && rank_is_root(x)) &&
            !(x->collective == EXSCAN && x->rank == 0))
            host_unpack(s->type, s->elements, s->count, s->packed);
}

void invocation_release(invocation *v)
{
    if (v->input_copy)
        free(v->input_copy);
    while (v->staged) {
        staged *const s = v->staged;
        v->staged = s->next;
        free(s);
    }
    for (role which = INPUT; which <= OUTPUT; which++)
        if (v->starts[which] || v->blocks[which]) {
            free(v->starts[which]);
            free(v->blocks[which]);
        }
}
