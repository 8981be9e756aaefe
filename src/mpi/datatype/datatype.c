#include "mpi/datatype/datatype.h"

#include "mpi/datatype/pack.h"
#include "mpi/datatype/predefined.h"
#include "mpi/datatype/type_shape.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Predefined handles never change, so they can be hashed. */
enum { TABLE_BITS = 8, TABLE_SIZE = 1 << TABLE_BITS };
static datatype table[TABLE_SIZE];
static shape_piece predefined_pieces[8];
static arena predefined_room;

/* Others are cached on an attribute, since only that tells for certain when a handle ends. */
typedef struct {
    datatype type;
    arena room;
    shape space[3];
} cached_type;

static int keyval = MPI_KEYVAL_INVALID;
static pthread_mutex_t caching = PTHREAD_MUTEX_INITIALIZER;

/* Looking up an attribute costs a third of a short collective, so there is an index. An entry stays
 * until its own type is freed, and so a reader needs no lock. */
enum { INDEX_BITS = 10, WAYS = 4 };
typedef struct {
    _Atomic(MPI_Datatype) handle;
    const datatype *type;
} index_entry;
static _Alignas(CACHE_LINE) index_entry by_handle[1 << INDEX_BITS][WAYS];

/* ScaLAPACK and its kin make a type for each call, and an attribute costs more than several short
 * descriptions do. So uses are counted first. Handles share the counts, which are only a guide. */
enum { USES_IN_PASSING = 4, LONG_DESCRIPTION = 32 };
static atomic_uchar uses[1 << INDEX_BITS];

static size_t set_of(MPI_Datatype handle)
{
    return hash_bits((uintptr_t)handle, INDEX_BITS);
}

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

static const layout *layout_if_predefined(MPI_Datatype handle)
{
    return (const layout *)datatype_if_predefined(handle);
}

/* A host may simplify a recipe. Its own measures have the last word. */
static bool fits(const shape *s, const datatype *type)
{
    if (s->kind == SHAPE_OPAQUE || s->size != type->size)
        return false;
    const shape_bounds b = shape_bounds_of(s);
    return b.low == type->true_start && b.high - b.low == type->true_extent;
}

/* All but the kernels. Without room, the host is left to pack it. */
static void analyse(datatype *type, MPI_Datatype handle, arena *room)
{
    MPI_Count size, start, extent, true_start, true_extent;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_extent_x(handle, &start, &extent);
    PMPI_Type_get_true_extent_x(handle, &true_start, &true_extent);
    type->handle = handle;
    type->size = (size_t)size;
    type->extent = (ptrdiff_t)extent;
    type->true_start = size ? (ptrdiff_t)true_start : 0;
    type->true_extent = size ? (ptrdiff_t)true_extent : 0;
    type->predefined = false;
    shape s = size && room ? type_shape_of(handle, layout_if_predefined, room) : (shape){0};
    if (size && !fits(&s, type))
        s = (shape){.kind = SHAPE_OPAQUE, .size = type->size};
    type->packed = !size || (s.kind == SHAPE_RUN && extent == size);
    /* Where one element's parts go on in the next, they are the elements. */
    const bool goes_on = s.kind == SHAPE_REPEAT && s.stride * (ptrdiff_t)s.count == extent;
    type->layout = (layout){goes_on ? shape_shifted(*s.part, s.offset) : s,
                            goes_on ? s.stride : type->extent, pack_elements, unpack_elements};
}

static void find_kernels(datatype *type, type_family family)
{
    const unsigned allowed = family_operations(family, type->size, &type->element);
    memset((void *)type->kernels, 0, sizeof type->kernels);
    for (operation op = 0; allowed >> op; op++)
        if (allowed >> op & 1)
            type->kernels[op] = reduce_kernel_for(op, type->element);
}

static void add_predefined(MPI_Datatype handle, type_family family)
{
    datatype *const type = table_entry(handle);
    if (handle == MPI_DATATYPE_NULL || type->predefined)
        return;
    analyse(type, handle, &predefined_room);
    type->predefined = true;
    find_kernels(type, family);
}

/* Gives the entry that has one handle another. */
static void reindex(size_t set, MPI_Datatype old, const datatype *type)
{
    for (index_entry *e = by_handle[set]; e < by_handle[set] + WAYS; e++)
        if (e->handle == old) {
            e->type = type;
            e->handle = type ? type->handle : 0;
            return;
        }
}

static void discard(cached_type *c)
{
    arena_release(&c->room);
    free(c);
}

/* The host may hold a lock of its own here, so this takes none. */
static int forget(MPI_Datatype handle, int key, void *cached, void *unused)
{
    (void)key, (void)unused;
    reindex(set_of(handle), handle, NULL);
    discard(cached);
    return MPI_SUCCESS;
}

bool datatypes_start(void)
{
    predefined_room = arena_in(predefined_pieces, sizeof predefined_pieces, false);
    for_each_predefined_type(add_predefined);
    return PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, NULL) == MPI_SUCCESS;
}

void datatypes_stop(void)
{
    PMPI_Type_free_keyval(&keyval);
}

const datatype *datatype_if_predefined(MPI_Datatype handle)
{
    const datatype *const type = table_entry(handle);
    return type->predefined ? type : NULL;
}

const datatype *datatype_if_cached(MPI_Datatype handle)
{
    const index_entry *const set = by_handle[set_of(handle)];
    for (const index_entry *e = set; handle && e < set + WAYS; e++)
        if (atomic_load_explicit(&e->handle, memory_order_acquire) == handle)
            return e->type;
    return NULL;
}

/* With the lock. */
static int find_or_cache(MPI_Datatype handle, const datatype **found)
{
    int is_cached = 0;
    PMPI_Type_get_attr(handle, keyval, (void *)found, &is_cached);
    if (is_cached)
        return MPI_SUCCESS;
    cached_type *const c = malloc(sizeof *c);
    if (!c)
        return MPI_ERR_NO_MEM;
    c->room = arena_in(c->space, sizeof c->space, true);
    analyse(&c->type, handle, &c->room);
    find_kernels(&c->type, parameterized_family(handle));
    const int error = PMPI_Type_set_attr(handle, keyval, c);
    if (error) {
        discard(c);
        return error;
    }
    reindex(set_of(handle), 0, *found = &c->type);
    return MPI_SUCCESS;
}

/* NULL once it has been used so often. Without room for its `parts`, the host is left to pack it.
 */
static datatype *analyse_in_passing(MPI_Datatype handle, unsigned most_uses, arena *room,
                                    arena *parts)
{
    atomic_uchar *const count = &uses[set_of(handle)];
    const unsigned char before = atomic_load_explicit(count, memory_order_relaxed);
    datatype *const type = before < most_uses ? arena_take(room, sizeof *type) : NULL;
    if (type) {
        atomic_store_explicit(count, before + 1, memory_order_relaxed);
        analyse(type, handle, parts);
    }
    return type;
}

static const datatype *describe_in_passing(MPI_Datatype handle, arena *room)
{
    datatype *const type = analyse_in_passing(handle, USES_IN_PASSING, room, room);
    if (!type)
        return NULL;
    const shape *const s = &type->layout.element;
    if (s->kind == SHAPE_LIST && s->count >= LONG_DESCRIPTION)
        atomic_store_explicit(&uses[set_of(handle)], USES_IN_PASSING, memory_order_relaxed);
    find_kernels(type, s->kind == SHAPE_RUN ? parameterized_family(handle) : FAMILY_NONE);
    return room->failed ? NULL : type;
}

__attribute__((noinline)) static int describe(MPI_Datatype handle, arena *room,
                                              const datatype **found)
{
    if (handle == MPI_DATATYPE_NULL || !handle || !host_can_pack(handle))
        return MPI_ERR_TYPE;
    if (room && (*found = describe_in_passing(handle, room)))
        return MPI_SUCCESS;
    pthread_mutex_lock(&caching);
    const int error = find_or_cache(handle, found);
    pthread_mutex_unlock(&caching);
    return error;
}

int datatype_describe(MPI_Datatype handle, arena *room, const datatype **found)
{
    return (*found = datatype_if_predefined(handle)) || (*found = datatype_if_cached(handle))
               ? MPI_SUCCESS
               : describe(handle, room, found);
}

const datatype *datatype_if_new(MPI_Datatype handle, arena *room)
{
    const bool is_new = !atomic_load_explicit(&uses[set_of(handle)], memory_order_relaxed);
    return is_new && host_can_pack(handle) ? analyse_in_passing(handle, 1, room, NULL) : NULL;
}

void datatype_note_free(MPI_Datatype handle)
{
    atomic_store_explicit(&uses[set_of(handle)], 0, memory_order_relaxed);
}
