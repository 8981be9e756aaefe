/* Copies of a heap's blocks. Even reading a page of shared memory gives it a frame, so those that
 * were never touched are passed over. */
#pragma once

#include "shm/heap.h"

/* Copies the front of a block to memory that is all zeros, and frees the block. A long one gives up
 * its pages on the way, so that they are never there twice. */
void heap_move_out(heap *h, void *to, void *block, size_t bytes);

/* The three handlers of a fork. A child does not inherit the segments, so it can never write to its
 * parent's blocks. It gets a private copy at the same addresses, and its heap is closed. */
void heap_before_fork(heap *h);
void heap_in_parent(heap *h);
void heap_in_child(heap *h);
