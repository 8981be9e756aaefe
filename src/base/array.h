/* Arrays on the heap that grow. */
#pragma once

#include "base/basics.h"

#include <stdlib.h>
#include <string.h>

/* Makes room for `count` items. `room` says how many fit, and begins at 0 with the array NULL.
 * False if memory ran out, which leaves both as they were. */
#define RESERVE(array, room, count) \
    array_reserve((void *)&(array), &(room), count, sizeof(__typeof__(*(array))))

static inline bool array_reserve(void *array, size_t *room, size_t count, size_t item_bytes)
{
    if (count <= *room)
        return true;
    const size_t wider = larger(count, larger(4, 2 * *room));
    void *items;
    memcpy((void *)&items, array, sizeof items);
    if (!(items = realloc(items, wider * item_bytes)))
        return false;
    memcpy(array, (void *)&items, sizeof items);
    *room = wider;
    return true;
}
