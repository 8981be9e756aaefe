/* Stands in for jemalloc and its like. It aborts if it is given a block that is not its own, and
 * the C library's allocator does if it is given one of these. */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t bytes, mark;
    void *whole;
    size_t no_size_for_libc;
} prefix;

#define MARK UINT64_C(0x6f74686572)

/* NOLINTBEGIN(*reserved-identifier,*inconsistent-declaration-parameter-name,cert-dcl*) */
void *__libc_calloc(size_t count, size_t each);
void __libc_free(void *block);

static prefix *prefix_of(void *block)
{
    prefix *const p = (prefix *)block - 1;
    if (p->mark != MARK)
        abort();
    return p;
}

#pragma GCC visibility push(default)
void *memalign(size_t alignment, size_t bytes)
{
    char *const whole = __libc_calloc(1, sizeof(prefix) + alignment + bytes);
    if (!whole)
        return NULL;
    char *const block = whole + sizeof(prefix) + (-((uintptr_t)whole + sizeof(prefix)) % alignment);
    ((prefix *)block)[-1] = (prefix){bytes, MARK, whole, 0};
    return block;
}

void *malloc(size_t bytes)
{
    return memalign(16, bytes);
}

void *calloc(size_t count, size_t each)
{
    return memalign(16, count * each);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return memalign(alignment, bytes);
}

int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    return (*result = memalign(alignment, bytes)) ? 0 : ENOMEM;
}

size_t malloc_usable_size(void *block)
{
    return block ? prefix_of(block)->bytes : 0;
}

void free(void *block)
{
    if (block)
        __libc_free(prefix_of(block)->whole);
}

void *realloc(void *block, size_t bytes)
{
    void *const moved = memalign(16, bytes);
    const size_t had = malloc_usable_size(block);
    if (moved && block) {
        memcpy(moved, block, had < bytes ? had : bytes);
        free(block);
    }
    return moved;
}
#pragma GCC visibility pop
/* NOLINTEND(*reserved-identifier,*inconsistent-declaration-parameter-name,cert-dcl*) */
