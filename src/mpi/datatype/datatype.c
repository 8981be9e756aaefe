#include "mpi/datatype/datatype.h"

#include "mpi/datatype/pack.h"
#include "mpi/datatype/predefined.h"
#include "mpi/datatype/type_shape.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Predefined handles never change, so they can be hashed. Others are cached on an attribute. */
enum { TABLE_BITS = 8, TABLE_SIZE = 1 << TABLE_BITS };
static datatype table[TABLE_SIZE];
static int keyval = MPI_KEYVAL_INVALID;
static pthread_mutex_t analysing = PTHREAD_MUTEX_INITIALIZER;

/* Looking up an attribute costs a third of a short collective, so each thread remembers a few.
 * Handles are reused, so all that is remembered lapses when any cached type is freed. */
enum { REMEMBERED_BITS = 3 };
static atomic_ullong frees = 1;
static _Thread_local struct {
    MPI_Datatype handle;
    const datatype *type;
    unsigned long long frees;
} remembered[1 << REMEMBERED_BITS];

/* Stepping through elements of several runs costs more than the host's loop, unless they are long.
 */
enum { SHORTEST_STRIDED_ELEMENT = 256 };

static datatype *table_entry(MPI_Datatype handle)
{
    size_t i = hash_bits((uintptr_t)handle, TABLE_BITS);
    while (table[i].handle != handle && table[i].predefined)
        i = (i + 1) % TABLE_SIZE;
    return &table[i];
}

static void pack_elements(const layout *l, const void *elements, size_t count, void *packed)
{
    host_pack(((const datatype *)l)->handle, l, elements, count, packed);
}

static void unpack_elements(const layout *l, void *elements, size_t count, const void *packed)
{
    host_unpack(((const datatype *)l)->handle, l, elements, count, packed);
}

static layout layout_of(const datatype *type, type_shape s)
{
    if (s.runs == 1)
        return (layout){.size = s.run, .extent = type->extent, .run = s.run, .first = s.first};
    if (s.runs > 1 && s.stride * (ptrdiff_t)s.runs == type->extent)
        return (layout){.size = s.run, .extent = s.stride, .run = s.run, .first = s.first};
    const bool strided = s.runs > 1 && type->size >= SHORTEST_STRIDED_ELEMENT;
    return (layout){type->size, type->extent,  strided ? s.run : 0, s.first,
                    s.stride,   pack_elements, unpack_elements};
}

static void analyse(datatype *type, MPI_Datatype handle)
{
    MPI_Count size, start, extent, true_start, true_extent;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_extent_x(handle, &start, &extent);
    PMPI_Type_get_true_extent_x(handle, &true_start, &true_extent);
    *type = (datatype){.handle = handle,
                       .size = (size_t)size,
                       .extent = (ptrdiff_t)extent,
                       .true_start = size ? (ptrdiff_t)true_start : 0,
                       .true_extent = size ? (ptrdiff_t)true_extent : 0};
    const type_shape s = type_shape_of(handle);
    type->layout = layout_of(type, s);
    type->packed = !size || (s.runs == 1 && extent == size);
    if (type->packed && size)
        type->true_start = s.first;
}

static void find_kernels(datatype *type, type_family family)
{
    const unsigned allowed = family_operations(family, type->size, &type->element);
    for (operation op = 0; op < OPERATIONS; op++)
        type->kernels[op] = allowed >> op & 1 ? reduce_kernel_for(op, type->element) : NULL;
}

static void add_predefined(MPI_Datatype handle, type_family family)
{
    datatype *const type = table_entry(handle);
    if (handle == MPI_DATATYPE_NULL || type->predefined)
        return;
    analyse(type, handle);
    type->predefined = true;
    find_kernels(type, family);
}

static int forget(MPI_Datatype handle, int key, void *type, void *unused)
{
    (void)handle, (void)key, (void)unused;
    atomic_fetch_add(&frees, 1);
    free(type);
    return MPI_SUCCESS;
}

bool datatypes_start(void)
{
    for_each_predefined_type(add_predefined);
    return PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, NULL) == MPI_SUCCESS;
}

void datatypes_stop(void)
{
    PMPI_Type_free_keyval(&keyval);
}

static bool is_cached(MPI_Datatype handle, const datatype **found)
{
    const size_t i = hash_bits((uintptr_t)handle, REMEMBERED_BITS);
    const unsigned long long now = atomic_load_explicit(&frees, memory_order_acquire);
    if (remembered[i].handle != handle || remembered[i].frees != now) {
        int cached = 0;
        PMPI_Type_get_attr(handle, keyval, (void *)found, &cached);
        if (!cached)
            return false;
        remembered[i].handle = handle;
        remembered[i].type = *found;
        remembered[i].frees = now;
    }
    *found = remembered[i].type;
    return true;
}

static int analyse_and_cache(MPI_Datatype handle, const datatype **found)
{
    if (!host_can_pack(handle))
        return MPI_ERR_TYPE;
    datatype *const type = malloc(sizeof *type);
    if (!type)
        return MPI_ERR_NO_MEM;
    analyse(type, handle);
    find_kernels(type, parameterized_family(handle));
    *found = type;
    return PMPI_Type_set_attr(handle, keyval, type);
}

/* ScaLAPACK and its kin make a vector type for each call. An attribute would cost more than the
 * collective does. */
static bool describe_in_passing(datatype *type, MPI_Datatype handle)
{
    plain_vector v;
    const datatype *const part =
        is_plain_vector(handle, &v) ? datatype_if_predefined(v.part) : NULL;
    if (!part || !part->packed || !host_can_pack(handle))
        return false;
    const type_shape s = plain_vector_shape(&v, part->size);
    type->handle = handle;
    type->size = s.runs * s.run;
    type->extent = type->true_extent = s.stride * (ptrdiff_t)(s.runs - 1) + (ptrdiff_t)s.run;
    type->true_start = 0;
    type->packed = s.runs == 1;
    type->predefined = false;
    type->element = part->element;
    for (size_t op = 0; op < LENGTH(type->kernels); op++)
        type->kernels[op] = NULL;
    type->layout = layout_of(type, s);
    return true;
}

__attribute__((noinline)) static int find_derived(MPI_Datatype handle, datatype *room,
                                                  const datatype **found)
{
    if (handle == MPI_DATATYPE_NULL || !handle)
        return MPI_ERR_TYPE;
    if (is_cached(handle, found))
        return MPI_SUCCESS;
    if (room && describe_in_passing(room, handle)) {
        *found = room;
        return MPI_SUCCESS;
    }
    pthread_mutex_lock(&analysing);
    const int error = is_cached(handle, found) ? MPI_SUCCESS : analyse_and_cache(handle, found);
    pthread_mutex_unlock(&analysing);
    return error;
}

const datatype *datatype_if_predefined(MPI_Datatype handle)
{
    const datatype *const type = table_entry(handle);
    return type->predefined ? type : NULL;
}

int datatype_find(MPI_Datatype handle, datatype *room, const datatype **found)
{
    return (*found = datatype_if_predefined(handle)) ? MPI_SUCCESS
                                                     : find_derived(handle, room, found);
}
