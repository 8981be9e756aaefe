/* The loops that copy a shape's bytes. */
#pragma once

#include "core/shape.h"

/* Between a user's memory and packed bytes, or from a user's memory to more that is laid out alike.
 */
typedef enum { PACK, UNPACK, MIRROR } copy_way;

/* Copies a range of the packed bytes of elements that lie `extent` apart from `user` on. `other` is
 * where the range lies packed, or for MIRROR what corresponds to `user`. Both are integers, since
 * MPI_BOTTOM is a null pointer. */
void shape_copy(copy_way way, const shape *element, ptrdiff_t extent, intptr_t user, intptr_t other,
                size_t offset, size_t bytes);
