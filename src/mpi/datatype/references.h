/* A program may free a datatype or an operation that a pending call still uses, and its function
 * must see its own handles. So the free is put off until the last such call lets go. */
#pragma once

#include "base/basics.h"

#include <mpi.h>

typedef enum { HELD_TYPE, HELD_OP } held_kind;

/* One call's references. All zeros is none. */
typedef struct {
    struct held **list;
    size_t count, room;
    bool failed; /* for want of memory */
} references;

void references_add(references *h, held_kind kind, uintptr_t handle);
void references_release(references *h);

/* True if the handle is held, and will be freed later. */
bool references_defer_free(held_kind kind, uintptr_t handle);
