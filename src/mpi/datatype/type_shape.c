#include "mpi/datatype/type_shape.h"

#include "mpi/host/functions.h"

#include <stdlib.h>

/* Types that nest deeper are left to the host, since a thread's stack may be small. */
enum { DEEPEST = 20, FEW_NUMBERS = 24 };

static const shape OPAQUE = {.kind = SHAPE_OPAQUE};

typedef struct {
    arena *room;
    named_layout *named;
    int depth;
} reader;

/* The arguments of a type's constructor, with its numbers in the order of its parameters. */
typedef struct {
    int combiner;
    MPI_Count ints, addresses, large, types;
    MPI_Count *number;
    MPI_Datatype *type;
} recipe;

static recipe envelope_of(MPI_Datatype handle)
{
    recipe r = {0};
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(handle, &r.ints, &r.addresses, &r.large, &r.types, &r.combiner);
#else
    int ints, addresses, types;
    PMPI_Type_get_envelope(handle, &ints, &addresses, &types, &r.combiner);
    r = (recipe){.combiner = r.combiner, .ints = ints, .addresses = addresses, .types = types};
#endif
    return r;
}

int type_combiner(MPI_Datatype handle)
{
    return envelope_of(handle).combiner;
}

static bool is_basic(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

static bool read_recipe(MPI_Datatype handle, recipe *r, arena *scratch)
{
    const size_t numbers = (size_t)(r->ints + r->addresses + r->large);
    r->number =
        arena_take(scratch, (numbers + (size_t)(r->addresses + r->types)) * sizeof(MPI_Count) +
                                (size_t)r->ints * sizeof(int));
    if (!r->number)
        return false;
    MPI_Aint *const addresses = (MPI_Aint *)(r->number + numbers);
    r->type = (MPI_Datatype *)(addresses + r->addresses);
    int *const ints = (int *)(r->type + r->types);
#if MPI_VERSION >= 4
    PMPI_Type_get_contents_c(handle, r->ints, r->addresses, r->large, r->types, ints, addresses,
                             r->number + r->ints + r->addresses, r->type);
#else
    PMPI_Type_get_contents(handle, (int)r->ints, (int)r->addresses, (int)r->types, ints, addresses,
                           r->type);
#endif
    for (MPI_Count i = 0; i < r->ints + r->addresses; i++)
        r->number[i] = i < r->ints ? ints[i] : addresses[i - r->ints];
    return true;
}

/* NOLINTBEGIN(*uninitialized.Assign,*CallAndMessage): a combiner implies its count of numbers */
static shape shape_of(reader *in, MPI_Datatype handle);

/* Of one of a recipe's types, which this frees. */
static shape take_part(reader *in, MPI_Datatype handle, ptrdiff_t *extent)
{
    const layout *const named = in->named(handle);
    if (named) {
        *extent = named->extent;
        return named->element;
    }
    MPI_Count start, length, size;
    PMPI_Type_get_extent_x(handle, &start, &length);
    PMPI_Type_size_x(handle, &size);
    *extent = (ptrdiff_t)length;
    const shape s = size ? shape_of(in, handle) : (shape){0};
    if (!is_basic(type_combiner(handle)))
        host.MPI_Type_free(&handle);
    return s;
}

/* The indexed types and struct: a count, one length or one for each, and the displacements. */
static shape listed(reader *in, const recipe *r, shape part, ptrdiff_t extent)
{
    const int c = r->combiner;
    const bool one_length = c == MPI_COMBINER_INDEXED_BLOCK || c == MPI_COMBINER_HINDEXED_BLOCK;
    const bool in_elements = c == MPI_COMBINER_INDEXED || c == MPI_COMBINER_INDEXED_BLOCK;
    const MPI_Count count = r->number[0], *const lengths = r->number + 1;
    const MPI_Count *const places = lengths + (one_length ? 1 : count);
    shape_list all = shape_list_begin((size_t)count, in->room);
    if (c != MPI_COMBINER_STRUCT && !all.pieces)
        return OPAQUE;
    /* An index list may be as long as the data, and nearly always counts plain numbers. */
    if (c != MPI_COMBINER_STRUCT && part.kind == SHAPE_RUN && extent == (ptrdiff_t)part.size) {
        shape_list runs = all; /* one that can stay in registers */
        for (MPI_Count i = 0; i < count; i++)
            shape_list_add_run(&runs, (size_t)lengths[one_length ? 0 : i] * part.size,
                               part.offset + (ptrdiff_t)places[i] * (in_elements ? extent : 1));
        all = runs;
        return shape_list_end(&all);
    }
    shape block = {0};
    for (MPI_Count i = 0; i < count; i++) {
        if (c == MPI_COMBINER_STRUCT && i > 0)
            part = take_part(in, r->type[i], &extent);
        if (c == MPI_COMBINER_STRUCT || i == 0 || (!one_length && lengths[i] != lengths[i - 1])) {
            block = part;
            shape_repeat(&block, (size_t)lengths[i], extent, in->room);
        }
        shape_list_add(&all, &block, (ptrdiff_t)places[i] * (in_elements ? extent : 1));
    }
    return shape_list_end(&all);
}

/* The large-count forms of subarray and darray list their large numbers last. */
static shape subarray(reader *in, const recipe *r, shape s, ptrdiff_t step)
{
    const MPI_Count n = r->number[0], order = r->number[r->ints - 1];
    const MPI_Count *const sizes = r->number + (r->large ? r->ints : 1);
    const MPI_Count *const kept = sizes + n, *const starts = kept + n;
    for (MPI_Count i = 0; i < n; i++) {
        const MPI_Count d = order == MPI_ORDER_C ? n - 1 - i : i;
        shape_repeat(&s, (size_t)kept[d], step, in->room);
        s.offset += (ptrdiff_t)starts[d] * step;
        step *= (ptrdiff_t)sizes[d];
    }
    return s;
}

/* Of `size` items, the blocks that begin at `first` and then every `cycle`. The last may be short.
 */
static shape dealt(reader *in, shape item, ptrdiff_t step, MPI_Count size, MPI_Count block,
                   MPI_Count first, MPI_Count cycle)
{
    const MPI_Count full = size < first + block ? 0 : (size - first - block) / cycle + 1;
    const MPI_Count last = first + full * cycle;
    shape blocks = item, rest = item;
    shape_repeat(&blocks, (size_t)block, step, in->room);
    shape_repeat(&blocks, (size_t)full, (ptrdiff_t)cycle * step, in->room);
    shape_repeat(&rest, last < size ? (size_t)(size - last) : 0, step, in->room);
    shape_list both = shape_list_begin(2, in->room);
    shape_list_add(&both, &blocks, (ptrdiff_t)first * step);
    shape_list_add(&both, &rest, (ptrdiff_t)last * step);
    return shape_list_end(&both);
}

static shape darray(reader *in, const recipe *r, shape s, ptrdiff_t step)
{
    const MPI_Count rank = r->number[1], n = r->number[2], order = r->number[r->ints - 1];
    const MPI_Count *const sizes = r->number + (r->large ? r->ints : 3);
    const MPI_Count *const ways = r->number + (r->large ? 3 : 3 + n);
    const MPI_Count *const blocks = ways + n, *const grid = blocks + n;
    for (MPI_Count i = 0; i < n; i++) {
        const MPI_Count d = order == MPI_ORDER_C ? n - 1 - i : i;
        MPI_Count row = rank; /* the grid is in row-major order either way */
        for (MPI_Count k = n - 1; k > d; k--)
            row /= grid[k];
        const bool is_given =
            ways[d] != MPI_DISTRIBUTE_NONE && blocks[d] != MPI_DISTRIBUTE_DFLT_DARG;
        const MPI_Count block = is_given                           ? blocks[d]
                                : ways[d] == MPI_DISTRIBUTE_CYCLIC ? 1
                                                                   : (sizes[d] - 1) / grid[d] + 1;
        if (block <= 0 || (ways[d] == MPI_DISTRIBUTE_NONE && grid[d] != 1))
            return OPAQUE;
        s = dealt(in, s, step, sizes[d], block, row % grid[d] * block, grid[d] * block);
        step *= (ptrdiff_t)sizes[d];
    }
    return s;
}

static shape follow(reader *in, const recipe *r)
{
    const MPI_Count *const n = r->number;
    ptrdiff_t extent;
    shape s = take_part(in, r->type[0], &extent);
    switch (r->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return s;
    case MPI_COMBINER_CONTIGUOUS:
        shape_repeat(&s, (size_t)n[0], extent, in->room);
        return s;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        shape_repeat(&s, (size_t)n[1], extent, in->room);
        shape_repeat(&s, (size_t)n[0],
                     (ptrdiff_t)n[2] * (r->combiner == MPI_COMBINER_VECTOR ? extent : 1), in->room);
        return s;
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
        return listed(in, r, s, extent);
    case MPI_COMBINER_SUBARRAY:
        return subarray(in, r, s, extent);
    case MPI_COMBINER_DARRAY:
        return darray(in, r, s, extent);
    default:
        for (MPI_Count i = 1; i < r->types; i++)
            take_part(in, r->type[i], &extent);
        return OPAQUE;
    }
}

/* NOLINTEND(*uninitialized.Assign,*CallAndMessage) */

/* Only a pair can have a gap, which lies before its int. */
static shape basic_shape(reader *in, MPI_Datatype handle)
{
    MPI_Count size, start, span;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_true_extent_x(handle, &start, &span);
    if (size == span)
        return (shape){.size = (size_t)size, .offset = (ptrdiff_t)start};
    if (handle != MPI_SHORT_INT)
        return OPAQUE;
    shape_list both = shape_list_begin(2, in->room);
    shape_list_add(&both, &(shape){.size = sizeof(short)}, 0);
    shape_list_add(&both, &(shape){.size = sizeof(int)}, (ptrdiff_t)span - (ptrdiff_t)sizeof(int));
    return shape_list_end(&both);
}

/* The type has bytes. */
static shape shape_of(reader *in, MPI_Datatype handle)
{
    recipe r = envelope_of(handle);
    if (is_basic(r.combiner))
        return basic_shape(in, handle);
    MPI_Count few[FEW_NUMBERS];
    arena scratch = arena_in(few, sizeof few, true);
    const bool is_read = ++in->depth <= DEEPEST && r.types && read_recipe(handle, &r, &scratch);
    const shape s = is_read ? follow(in, &r) : OPAQUE;
    in->depth--;
    arena_release(&scratch);
    return s;
}

shape type_shape_of(MPI_Datatype handle, named_layout *named, arena *room)
{
    return shape_of(&(reader){room, named, 0}, handle);
}
