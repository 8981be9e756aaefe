/* Types are told by their handles, since a job that is left to the host has no table of them. */
#include "mpi/watch/host_faults.h"

#include "mpi/datatype/datatype.h"

#ifdef OPEN_MPI
enum { HOST_PAIRS_EDGES_IN_ORDER = true, ANY_ROOT_REDUCES_IN_PLACE = true };
#else /* MPICH 4.0 crashes if a root other than 0 does, and only the root knows whether it will */
enum { HOST_PAIRS_EDGES_IN_ORDER = false, ANY_ROOT_REDUCES_IN_PLACE = false };
#endif

static bool is_among(MPI_Datatype type, const MPI_Datatype *types, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (types[i] == type)
            return type != MPI_DATATYPE_NULL;
    return false;
}

#define IS_ONE_OF(type, ...)                            \
    is_among(type, (const MPI_Datatype[]){__VA_ARGS__}, \
             LENGTH(((const MPI_Datatype[]){__VA_ARGS__})))

static bool is_wide_signed(MPI_Datatype type)
{
    return IS_ONE_OF(type, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT32_T, MPI_INT64_T, MPI_INTEGER,
                     MPI_INTEGER4, MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT);
}

static bool is_wide_unsigned(MPI_Datatype type)
{
    return IS_ONE_OF(type, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT32_T,
                     MPI_UINT64_T);
}

static bool is_floating(MPI_Datatype type)
{
    return IS_ONE_OF(type, MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL, MPI_REAL8,
                     MPI_REAL4, MPI_LONG_DOUBLE, MPI_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8,
                     MPI_COMPLEX16, MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX,
                     MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX);
}

static bool is_arithmetic(MPI_Op op)
{
    return op == MPI_SUM || op == MPI_PROD;
}

static bool is_extreme(MPI_Op op)
{
    return op == MPI_MIN || op == MPI_MAX;
}

static bool is_located(MPI_Op op)
{
    return op == MPI_MINLOC || op == MPI_MAXLOC;
}

/* Some hosts saturate narrow integers, and some compare unsigned ones as signed. */
static bool host_is_exact(const arguments *a)
{
    MPI_Op op = a->op;
    MPI_Datatype type = a->send.type;
    if (is_arithmetic(op) || is_extreme(op))
        return is_wide_signed(type) || (is_arithmetic(op) && is_wide_unsigned(type));
    if (is_located(op))
        return IS_ONE_OF(type, MPI_2INT, MPI_LONG_INT, MPI_SHORT_INT, MPI_2INTEGER);
    return op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR || op == MPI_BAND || op == MPI_BOR ||
           op == MPI_BXOR;
}

/* On a predefined type, the function may expect the whole vector, which a host may cut. A derived
 * type that does not begin at 0 makes some hosts miss their own buffers. */
static bool suits_users_operation(const arguments *a)
{
    MPI_Aint start, extent, true_start, true_extent;
    PMPI_Type_get_extent(a->send.type, &start, &extent);
    PMPI_Type_get_true_extent(a->send.type, &true_start, &true_extent);
    if (start || true_start || extent < true_extent)
        return false;
    return !datatype_if_predefined(a->send.type) ||
           (a->send.count == 1 && !is_reduce_scatter(a->collective));
}

/* Hosts differ in how they pair the blocks of several edges between two ranks. On a grid, all ranks
 * can see whether there are such edges. */
static bool pairs_edges_alike(const arguments *a)
{
    enum { MOST_DIMENSIONS = 8 };
    int kind, dimensions, sizes[MOST_DIMENSIONS], periodic[MOST_DIMENSIONS], place[MOST_DIMENSIONS];
    PMPI_Topo_test(a->comm, &kind);
    if (kind == MPI_UNDEFINED || !traits_of(a->collective)->personal)
        return kind != MPI_UNDEFINED;
    if (kind != MPI_CART)
        return HOST_PAIRS_EDGES_IN_ORDER;
    PMPI_Cartdim_get(a->comm, &dimensions);
    if (dimensions > MOST_DIMENSIONS)
        return false;
    PMPI_Cart_get(a->comm, dimensions, sizes, periodic, place);
    for (int i = 0; i < dimensions; i++)
        if (periodic[i] && sizes[i] <= 2)
            return false;
    return true;
}

bool host_is_interchangeable(const arguments *a)
{
    if (is_neighborhood(a->collective))
        return pairs_edges_alike(a);
    if (!collective_reduces(a->collective))
        return true;
    if (a->root && !ANY_ROOT_REDUCES_IN_PLACE)
        return false;
    if (host_is_exact(a))
        return true;
    if (is_arithmetic(a->op) || is_extreme(a->op))
        return is_floating(a->send.type);
    return is_located(a->op) ? IS_ONE_OF(a->send.type, MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_2REAL,
                                         MPI_2DOUBLE_PRECISION)
                             : suits_users_operation(a);
}

bool host_order_shows(const arguments *a)
{
    int ranks, between_groups;
    if (!a->comm || a->comm == MPI_COMM_NULL || a->root == MPI_PROC_NULL || host_is_exact(a) ||
        (!a->send.counts && !a->send.count))
        return false;
    PMPI_Comm_size(a->comm, &ranks);
    PMPI_Comm_test_inter(a->comm, &between_groups);
    return ranks > 1 || between_groups;
}
