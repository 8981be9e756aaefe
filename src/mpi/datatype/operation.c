#include "mpi/datatype/operation.h"

#include "core/kernels/copy.h"
#include "exec/p2p/scratch_pool.h"
#include "mpi/datatype/predefined.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"

#include <limits.h>
#include <stdlib.h>

/* On a derived type, a user's function sees this much at a time, or else one element. Its copies
 * then stay in the first cache. */
#define BATCH_BYTES (16 * KiB)

typedef struct {
    scratch_pool pool;
    char *borrowed;
    size_t bytes;
    char stack[KiB];
} operand_room;

/* Room for elements in the user's own layout. Returns the address that the user's function gets. */
static char *allocate_elements(const datatype *type, size_t count, operand_room *room)
{
    const ptrdiff_t reach = (ptrdiff_t)(count - 1) * type->extent;
    const ptrdiff_t lowest = type->true_start + (reach < 0 ? reach : 0);
    /* A function may assign whole structures, so their padding needs room as well. */
    const size_t padding = smaller((size_t)labs(type->extent - type->true_extent), 4 * KiB);
    const size_t bytes = (size_t)(labs(reach) + type->true_extent) + 2 * padding + CACHE_LINE;
    room->pool = (scratch_pool){0};
    room->borrowed = NULL;
    room->bytes = bytes;
    if (bytes > sizeof room->stack && !(room->borrowed = scratch_pool_borrow(&room->pool, bytes)))
        abort_job("no memory for the operands of a reduction");
    const uintptr_t origin =
        (uintptr_t)(room->borrowed ? room->borrowed : room->stack) + padding - (uintptr_t)lowest;
    return (char *)(origin + -origin % CACHE_LINE);
}

static void release_elements(operand_room *room)
{
    if (room->borrowed)
        scratch_pool_return(&room->pool, room->borrowed, room->bytes);
}

static void call_user(const host_reducer *r, intptr_t left, intptr_t right, size_t count)
{
    if (PMPI_Reduce_local((void *)left, (void *)right, (int)count, r->type->handle, r->handle))
        abort_job("the host MPI could not apply a user's operation");
}

/* A copy in the user's own layout. */
static intptr_t as_elements(const datatype *type, const char *packed, size_t count,
                            operand_room *room)
{
    const intptr_t elements = (intptr_t)allocate_elements(type, count, room);
    const buffer unpacked = datatype_buffer(type, elements);
    buffer_write(&unpacked, 0, count * type->size, packed);
    return elements;
}

static void apply_to_copies(const host_reducer *r, char *out, const char *left, const char *right,
                            size_t count)
{
    const datatype *const type = r->type;
    operand_room rooms[2];
    rooms[0].borrowed = NULL;
    const intptr_t first = type->packed ? (intptr_t)left - type->true_start
                                        : as_elements(type, left, count, &rooms[0]);
    const intptr_t second = as_elements(type, right, count, &rooms[1]);
    call_user(r, first, second, count);
    const buffer sum = datatype_buffer(type, second);
    buffer_read(&sum, 0, count * type->size, out);
    release_elements(&rooms[0]);
    release_elements(&rooms[1]);
}

static void apply_batch(const host_reducer *r, char *out, const char *left, const char *right,
                        size_t count)
{
    if (!r->type->packed || out == left) {
        apply_to_copies(r, out, left, right, count);
        return;
    }
    if (out != right)
        copy_bytes(out, right, count * r->type->size);
    call_user(r, (intptr_t)left - r->type->true_start, (intptr_t)out - r->type->true_start, count);
}

static void apply_user(const reducer *base, void *out, const void *left, const void *right,
                       size_t count)
{
    const host_reducer *const r = (const host_reducer *)base;
    const size_t spread = larger(base->unit, (size_t)labs(r->type->extent));
    const size_t most = larger(quotient(base->wants_whole ? INT_MAX : BATCH_BYTES, spread), 1);
    for (size_t done = 0; done < count; done += most) {
        const size_t at = done * base->unit;
        apply_batch(r, (char *)out + at, (const char *)left + at, (const char *)right + at,
                    smaller(most, count - done) * quotient(base->unit, r->type->size));
    }
}

bool reducer_describe(host_reducer *r, MPI_Op handle, const datatype *type)
{
    const operation op = predefined_operation(handle);
    *r = (host_reducer){{.operation = op, .element = type->element, .unit = larger(type->size, 1)},
                        handle,
                        type,
                        true};
    if (op < OPERATIONS)
        return (r->reducer.kernel = type->kernels[op]);
    int commutes = 0;
    PMPI_Op_commutative(handle, &commutes);
    r->commutes = commutes;
    r->reducer.apply = apply_user;
    r->reducer.wants_whole = type->predefined;
    return job_can_reduce_locally();
}
