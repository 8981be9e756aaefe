/* The memory that the ranks of a node share. Each rank allocates from its own share and can
 * reach all the others'. Every function is safe to call from several threads. */
#pragma once

#include "shm/heap.h"

typedef struct pool pool;

/* Names a place in the pool to any rank of the node. 0 is no place. */
typedef uint64_t pool_ref;

/* What a rank needs to join a pool. */
typedef struct {
    int segment;
    uint64_t secret;
} pool_ticket;

#define POOL_SHARE (8 * MiB - 32 * KiB)

/* One rank creates the pool and is its member 0. The others join while it still has it open.
 * Both return NULL on failure, with errno set. */
pool *pool_create(int members, size_t share, pool_ticket *ticket);
pool *pool_join(const pool_ticket *ticket, int member);
/* Says that this member will read no more. It must then stay for as long as it is needed, since
 * what did not fit its share would vanish with it. */
void pool_depart(pool *p);
bool pool_needs_member(const pool *p);
void pool_close(pool *p);
/* Only unmaps it, which a forked child can do whatever its parent's threads were doing. */
void pool_detach(pool *p);

/* Whether an allocation that the share cannot hold may take a further segment. Those that may
 * leave half of the share to those that may not. */
typedef enum { WITHIN_SHARE, MAY_GROW } pool_limit;

/* Aligned to two cache lines, and not cleared. 0 if there is no room. */
pool_ref pool_allocate(pool *p, size_t bytes, pool_limit limit);
/* The same, aligned to a page. The pool may grow. */
pool_ref pool_allocate_pages(pool *p, size_t bytes);
/* Only by the member that allocated it, with the same size. */
void pool_free(pool *p, pool_ref ref, size_t bytes);
/* The same, and its pages go back to the system. */
void pool_release(pool *p, pool_ref ref, size_t bytes);

/* A ref plus an offset within its allocation is a ref too. NULL if the place lies in a further
 * segment and that cannot be mapped. */
void *pool_address(pool *p, pool_ref ref);
/* The reverse, within this member's share. 0 for any other address. */
pool_ref pool_ref_in_share(const pool *p, const void *address);

/* Lets the other members reach this one's heap. Its segments become further segments of the pool as
 * they are first named, and outlive it. */
void pool_include_heap(pool *p, const heap *own);
/* 0 unless the address lies in that heap. */
pool_ref pool_ref_in_heap(pool *p, const void *address);

/* Maps the further segments that there are by now. Returns the number up to which all are mapped,
 * so that pool_address cannot fail there. */
unsigned pool_attach_all(pool *p);
unsigned pool_segment_of(pool_ref ref);
