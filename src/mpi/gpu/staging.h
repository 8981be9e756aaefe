/* Moves a GPU's buffers to and from pinned memory, which is kept for later calls. */
#pragma once

#include "core/buffer.h"
#include "mpi/gpu/place.h"

/* NULL without memory. */
void *gpu_borrow(const gpu_place *place, size_t bytes);
void gpu_give_back(const gpu_place *place, void *staging, size_t bytes);

/* These and the rest end the job if the driver fails. A thread's copies run in order. */
void gpu_start_copy(const gpu_place *place, void *to, const void *from, size_t bytes);
void gpu_end_copies(const gpu_place *place);

/* The buffer is packed, or has a layout that is not opaque. Its gaps are not touched. */
void gpu_read(const gpu_place *place, const buffer *b, size_t bytes, void *to);
void gpu_write(const gpu_place *place, const buffer *b, size_t bytes, const void *from);
