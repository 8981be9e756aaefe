#include "mpi/datatype/type_shape.h"

#include "mpi/host/functions.h"

#include <stdlib.h>

static const type_shape IRREGULAR = {0}, EMPTY = {.runs = 1};

static bool is_empty(type_shape s)
{
    return s.runs && !s.run;
}

static type_shape shifted(type_shape s, ptrdiff_t by)
{
    s.first += by;
    return s;
}

static type_shape repeated(type_shape s, MPI_Count times, ptrdiff_t step)
{
    const size_t n = (size_t)times;
    if (n == 0 || is_empty(s))
        return EMPTY;
    if (n == 1 || !s.runs)
        return s;
    if (s.runs == 1 && step == (ptrdiff_t)s.run)
        return (type_shape){1, s.run * n, s.first, 0};
    if (s.runs == 1)
        return (type_shape){n, s.run, s.first, step};
    const bool continues = step == s.stride * (ptrdiff_t)s.runs;
    return continues ? (type_shape){s.runs * n, s.run, s.first, s.stride} : IRREGULAR;
}

static type_shape joined(type_shape a, type_shape b)
{
    if (is_empty(a) || is_empty(b))
        return is_empty(a) ? b : a;
    if (a.runs == 1 && b.runs == 1 && b.first == a.first + (ptrdiff_t)a.run)
        return (type_shape){1, a.run + b.run, a.first, 0};
    const ptrdiff_t stride = a.runs > 1 ? a.stride : b.first - a.first;
    const bool continues = a.runs && b.runs && a.run == b.run &&
                           b.first == a.first + stride * (ptrdiff_t)a.runs &&
                           (b.runs == 1 || b.stride == stride);
    return continues ? (type_shape){a.runs + b.runs, a.run, a.first, stride} : IRREGULAR;
}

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

bool is_plain_vector(MPI_Datatype handle, plain_vector *v)
{
    const recipe r = envelope_of(handle);
    const bool contiguous = r.combiner == MPI_COMBINER_CONTIGUOUS;
    int n[3];
    MPI_Aint no_addresses[1];
    if (r.large || (!contiguous && r.combiner != MPI_COMBINER_VECTOR))
        return false;
    PMPI_Type_get_contents(handle, (int)r.ints, 0, 1, n, no_addresses, &v->part);
    if (!is_basic(type_combiner(v->part))) {
        host.MPI_Type_free(&v->part);
        return false;
    }
    *v = contiguous ? (plain_vector){1, n[0], n[0], v->part}
                    : (plain_vector){n[0], n[1], n[2], v->part};
    return v->blocks > 0 && v->length > 0 && v->stride >= v->length;
}

type_shape plain_vector_shape(const plain_vector *v, size_t part_size)
{
    return repeated((type_shape){1, part_size * (size_t)v->length, 0, 0}, v->blocks,
                    (ptrdiff_t)part_size * v->stride);
}

static bool read_recipe(MPI_Datatype handle, recipe *r)
{
    const size_t numbers = (size_t)(r->ints + r->addresses + r->large);
    r->number = calloc(2 * numbers + (size_t)r->types + 1, sizeof(MPI_Count));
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

static ptrdiff_t extent_of(MPI_Datatype handle)
{
    MPI_Count start, extent;
    PMPI_Type_get_extent_x(handle, &start, &extent);
    return (ptrdiff_t)extent;
}

/* The indexed types and struct: a count, one length or one for each, and the displacements. */
static type_shape listed(const recipe *r, type_shape part, ptrdiff_t extent)
{
    const int c = r->combiner;
    const bool one_length = c == MPI_COMBINER_INDEXED_BLOCK || c == MPI_COMBINER_HINDEXED_BLOCK;
    const bool in_elements = c == MPI_COMBINER_INDEXED || c == MPI_COMBINER_INDEXED_BLOCK;
    const MPI_Count count = r->number[0], *const lengths = r->number + 1;
    const MPI_Count *const places = lengths + (one_length ? 1 : count);
    type_shape all = EMPTY;
    for (MPI_Count i = 0; i < count && all.runs; i++) {
        if (c == MPI_COMBINER_STRUCT && i > 0) {
            part = type_shape_of(r->type[i]);
            extent = extent_of(r->type[i]);
        }
        all = joined(all, shifted(repeated(part, lengths[one_length ? 0 : i], extent),
                                  (ptrdiff_t)places[i] * (in_elements ? extent : 1)));
    }
    return all;
}

static type_shape subarray(const recipe *r, type_shape s, ptrdiff_t step)
{
    const MPI_Count n = r->number[0], *const sizes = r->number + 1;
    const MPI_Count *const kept = sizes + n, *const starts = kept + n;
    for (MPI_Count i = 0; i < n; i++) {
        const MPI_Count d = starts[n] == MPI_ORDER_C ? n - 1 - i : i;
        s = shifted(repeated(s, kept[d], step), (ptrdiff_t)starts[d] * step);
        step *= (ptrdiff_t)sizes[d];
    }
    return s;
}

static type_shape follow(const recipe *r)
{
    const type_shape part = type_shape_of(r->type[0]);
    const ptrdiff_t extent = extent_of(r->type[0]);
    const MPI_Count *const n = r->number;
    switch (r->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return part;
    case MPI_COMBINER_CONTIGUOUS:
        return repeated(part, n[0], extent);
    case MPI_COMBINER_VECTOR:
        return repeated(repeated(part, n[1], extent), n[0], (ptrdiff_t)n[2] * extent);
    case MPI_COMBINER_HVECTOR:
        return repeated(repeated(part, n[1], extent), n[0], (ptrdiff_t)n[2]);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
        return listed(r, part, extent);
    case MPI_COMBINER_SUBARRAY: /* the large-count form lists its numbers in another order */
        return r->large ? IRREGULAR : subarray(r, part, extent);
    default:
        return IRREGULAR;
    }
}

type_shape type_shape_of(MPI_Datatype handle)
{
    recipe r = envelope_of(handle);
    MPI_Count size, start, span;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_true_extent_x(handle, &start, &span);
    if (!size)
        return EMPTY;
    if (is_basic(r.combiner))
        return size == span ? (type_shape){1, (size_t)size, (ptrdiff_t)start, 0} : IRREGULAR;
    if (!read_recipe(handle, &r))
        return IRREGULAR;
    const type_shape s = follow(&r);
    for (MPI_Count i = 0; i < r.types; i++)
        if (!is_basic(type_combiner(r.type[i])))
            host.MPI_Type_free(&r.type[i]);
    free(r.number);
    /* A host may simplify a recipe. Its own measures have the last word. */
    const ptrdiff_t reach = s.runs ? s.stride * (ptrdiff_t)(s.runs - 1) : 0;
    const bool agrees = s.runs * s.run == (size_t)size &&
                        s.first + (reach < 0 ? reach : 0) == start &&
                        labs(reach) + (ptrdiff_t)s.run == span;
    return agrees ? s : IRREGULAR;
}
