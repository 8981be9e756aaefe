/* malloc and its kin, with long blocks in the heap. All others, and those that the heap cannot
 * take, come from the next allocator: the C library's, or another that is preloaded. */
#include "shm/heap_copy.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

/* Shorter blocks gain little, and the next allocator serves threads without a common lock. */
#define LONG_BLOCK (64 * KiB)
/* Such a block is moved page by page. */
#define HUGE_BLOCK (32 * MiB)

/* Tutti's core looks for this by its name. */
EXPORTED heap tutti_heap;

typedef void fork_handler(void);

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    size_t (*malloc_usable_size)(void *);
    int (*__register_atfork)(fork_handler *, fork_handler *, fork_handler *, void *);
} next;

static void before_fork(void)
{
    heap_before_fork(&tutti_heap);
}

static void in_parent(void)
{
    heap_in_parent(&tutti_heap);
}

static void in_child(void)
{
    heap_in_child(&tutti_heap);
}

static enum { UNSTARTED, STARTING, STARTED } stage;

/* The first call comes before any constructor, and so before there is a second thread. */
__attribute__((noinline)) static bool start(void)
{
    if (stage == STARTING) /* dlsym may allocate, but can do without */
        return false;
    stage = STARTING;
#define FIND(name) *(void **)&next.name = dlsym(RTLD_NEXT, #name)
    FIND(malloc), FIND(calloc), FIND(realloc), FIND(free), FIND(posix_memalign);
    FIND(aligned_alloc), FIND(memalign), FIND(valloc), FIND(malloc_usable_size);
    FIND(__register_atfork);
    heap_init(&tutti_heap, SIZE_MAX);
    stage = STARTED;
    tutti_heap.is_closed = next.__register_atfork(before_fork, in_parent, in_child, NULL) != 0;
    return true;
}

static inline bool has_started(void)
{
    return stage == STARTED || start();
}

__attribute__((constructor)) static void start_at_the_latest(void)
{
    has_started();
}

static inline bool is_ours(const void *block)
{
    return heap_segment_of(&tutti_heap, block);
}

/* NULL leaves it to the next allocator, which also knows what to say of a bad alignment. */
static inline void *allocate(size_t bytes, size_t alignment, bool zeroed)
{
    return bytes < LONG_BLOCK || !alignment || alignment & (alignment - 1)
               ? NULL
               : heap_allocate(&tutti_heap, bytes, alignment, zeroed);
}

/* NOLINTBEGIN(*reserved-identifier,*inconsistent-declaration-parameter-name,cert-dcl*) */

EXPORTED void *malloc(size_t bytes)
{
    if (!has_started())
        return NULL;
    void *const block = allocate(bytes, 1, false);
    return block ? block : next.malloc(bytes);
}

EXPORTED void *calloc(size_t count, size_t each)
{
    size_t bytes;
    if (!has_started())
        return NULL;
    void *const block =
        __builtin_mul_overflow(count, each, &bytes) ? NULL : allocate(bytes, 1, true);
    return block ? block : next.calloc(count, each);
}

EXPORTED void free(void *block)
{
    if (is_ours(block))
        heap_free(&tutti_heap, block);
    else if (has_started())
        next.free(block);
}

/* A block that has to move gets room to grow in, which costs nothing until it is touched. */
static void *move_ours(void *block, size_t bytes)
{
    const size_t kept = smaller(bytes, heap_usable_size(&tutti_heap, block));
    const bool is_huge = kept >= HUGE_BLOCK;
    void *moved = allocate(larger(bytes, kept + kept / 2), 1, is_huge);
    if (!moved && !(moved = is_huge ? next.calloc(1, bytes) : next.malloc(bytes)))
        return NULL;
    if (is_huge) {
        heap_move_out(&tutti_heap, moved, block, kept);
    } else {
        memcpy(moved, block, kept);
        heap_free(&tutti_heap, block);
    }
    return moved;
}

EXPORTED void *realloc(void *block, size_t bytes)
{
    if (!has_started())
        return NULL;
    if (is_ours(block) && !bytes) {
        heap_free(&tutti_heap, block);
        return NULL;
    }
    if (is_ours(block))
        return heap_resize(&tutti_heap, block, bytes) ? block : move_ours(block, bytes);
    void *const moved = allocate(bytes, 1, false);
    if (!moved)
        return next.realloc(block, bytes);
    if (block) {
        memcpy(moved, block, smaller(bytes, next.malloc_usable_size(block)));
        next.free(block);
    }
    return moved;
}

EXPORTED void *reallocarray(void *block, size_t count, size_t each)
{
    size_t bytes;
    if (!__builtin_mul_overflow(count, each, &bytes))
        return realloc(block, bytes); /* NOLINT(*UnixAPI): of no bytes too */
    errno = ENOMEM;
    return NULL;
}

EXPORTED int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    if (!has_started())
        return ENOMEM;
    void *const block = alignment < sizeof(void *) ? NULL : allocate(bytes, alignment, false);
    if (!block)
        return next.posix_memalign(result, alignment, bytes);
    *result = block;
    return 0;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t bytes)
{
    if (!has_started())
        return NULL;
    void *const block = allocate(bytes, alignment, false);
    return block ? block : next.aligned_alloc(alignment, bytes);
}

EXPORTED void *memalign(size_t alignment, size_t bytes)
{
    if (!has_started())
        return NULL;
    void *const block = allocate(bytes, alignment, false);
    return block ? block : next.memalign(alignment, bytes);
}

EXPORTED void *valloc(size_t bytes)
{
    if (!has_started())
        return NULL;
    void *const block = allocate(bytes, tutti_heap.page, false);
    return block ? block : next.valloc(bytes);
}

EXPORTED size_t malloc_usable_size(void *block)
{
    return is_ours(block)  ? heap_usable_size(&tutti_heap, block)
           : has_started() ? next.malloc_usable_size(block)
                           : 0;
}

/* C23's, which older headers lack. */
EXPORTED void free_sized(void *block, size_t bytes);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t bytes);

void free_sized(void *block, size_t bytes)
{
    (void)bytes;
    free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t bytes)
{
    (void)alignment, (void)bytes;
    free(block);
}

/* This is behind pthread_atfork. The heap's handlers must be the first that are registered, which
 * makes them the last to run before a fork and the first after it: all others may use the heap. */
EXPORTED int __register_atfork(fork_handler *before, fork_handler *parent, fork_handler *child,
                               void *library);

int __register_atfork(fork_handler *before, fork_handler *parent, fork_handler *child,
                      void *library)
{
    return has_started() ? next.__register_atfork(before, parent, child, library) : ENOMEM;
}

/* NOLINTEND(*reserved-identifier,*inconsistent-declaration-parameter-name,cert-dcl*) */
