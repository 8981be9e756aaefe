#include "shm/heap.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#define FIRST_SEGMENT (64 * MiB)
#define LARGEST_BLOCK ((size_t)1 << 46)

/* Fresh pages cost more than the work that a program does on them, so freed ones are kept: at least
 * this many bytes, or else twice the longest block that is not huge, much as the GNU C library
 * does. Two huge ones are kept too, as long as their size recurs and at least as much is in use. */
#define LEAST_KEPT (16 * MiB)
#define HUGE_BLOCK (32 * MiB + 64 * KiB)

/* Arrays that all began a page would compete for the same sets of the caches. */
enum { COLOUR_STEP = 5 * CACHE_LINE };
/* Of the extents in a block's own class, which may be too short. */
enum { MOST_TRIES = 8 };

void heap_init(heap *h, size_t limit)
{
    *h = (heap){.page = (size_t)getpagesize(), .limit = limit, .most_kept = LEAST_KEPT};
    pthread_mutex_init(&h->lock, NULL);
    TAILQ_INIT(&h->kept_by_age);
}

static char *start_of(const heap *h, const extent *e)
{
    const heap_segment *const s = &h->segments[e->segment];
    return s->base + (size_t)(e - s->tags) * h->page;
}

static extent *extent_of(const heap *h, const void *block)
{
    const heap_segment *const s = heap_segment_of(h, block);
    return s->tags + quotient((size_t)((const char *)block - s->base), h->page);
}

/* ---- Extents, with the lock ---- */

static size_t class_of(size_t pages)
{
    return log_2(pages);
}

static bool is_free(const extent *e)
{
    return e->state == EXTENT_KEPT || e->state == EXTENT_CLEAR;
}

static void mark(extent *e, size_t pages, extent_state state, unsigned segment)
{
    extent *const last = e + pages - 1;
    e->pages = last->pages = pages;
    e->state = last->state = state;
    e->segment = segment;
}

static void unlist(heap *h, extent *e)
{
    LIST_REMOVE(e, in_class);
    if (e->state == EXTENT_KEPT) {
        TAILQ_REMOVE(&h->kept_by_age, e, by_age);
        h->kept -= e->pages * h->page;
    }
}

/* Joins free pages to their neighbours of the same state. */
static void enlist(heap *h, extent *e, size_t pages, extent_state state, unsigned segment)
{
    if (e[pages].state == state) {
        unlist(h, e + pages);
        pages += e[pages].pages;
    }
    if (e[-1].state == state) {
        e -= e[-1].pages;
        unlist(h, e);
        pages += e->pages;
    }
    mark(e, pages, state, segment);
    LIST_INSERT_HEAD(&h->free[state == EXTENT_CLEAR][class_of(pages)], e, in_class);
    if (state == EXTENT_KEPT) {
        TAILQ_INSERT_TAIL(&h->kept_by_age, e, by_age);
        h->kept += pages * h->page;
    }
}

/* Takes some pages of a free extent, after the first `skipped`. */
static extent *carve(heap *h, extent *e, size_t skipped, size_t pages, extent_state becomes)
{
    const extent whole = *e;
    unlist(h, e);
    mark(e + skipped, pages, becomes, whole.segment);
    if (skipped)
        enlist(h, e, skipped, whole.state, whole.segment);
    if (skipped + pages < whole.pages)
        enlist(h, e + skipped + pages, whole.pages - skipped - pages, whole.state, whole.segment);
    return e + skipped;
}

static extent *find(heap *h, size_t pages, extent_state state)
{
    for (size_t class = class_of(pages); class < HEAP_CLASSES; class ++) {
        extent *e = LIST_FIRST(&h->free[state == EXTENT_CLEAR][class]);
        for (int tries = 0; e && tries < MOST_TRIES; tries++, e = LIST_NEXT(e, in_class))
            if (e->pages >= pages)
                return e;
    }
    return NULL;
}

/* Like the pool's, a segment is marked for removal at once, and ends with its last user. */
static extent *add_segment(heap *h, size_t bytes)
{
    const size_t pages = bytes / h->page, tag_bytes = (pages + 2) * sizeof(extent);
    const int id = shmget(IPC_PRIVATE, bytes, IPC_CREAT | 0600);
    if (id < 0)
        return NULL;
    char *const base = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    if ((intptr_t)base == -1)
        return NULL;
    /* A tag beyond each end counts as used. */
    extent *const tags = mmap(NULL, tag_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tags == MAP_FAILED) {
        shmdt(base);
        return NULL;
    }
    madvise(tags, tag_bytes, MADV_NOHUGEPAGE);
    madvise(base, bytes, MADV_HUGEPAGE);
    madvise(base, bytes, MADV_DONTFORK); /* see heap_copy.h */
    const unsigned number = h->segment_count;
    h->segments[number] = (heap_segment){base, bytes, id, tags + 1, NULL};
    h->segment_count = number + 1;
    enlist(h, tags + 1, pages, EXTENT_CLEAR, number);
    return tags + 1;
}

/* Each segment doubles the heap, so that few are ever made. Where address space is rationed, none
 * is: every rank would spend the program's on the segments of all. */
static extent *grow(heap *h, size_t bytes)
{
    const int cause = errno;
    size_t total = 0;
    for (unsigned i = 0; i < h->segment_count; i++)
        total += h->segments[i].bytes;
    struct rlimit space;
    extent *e = NULL;
    if (h->segment_count < HEAP_SEGMENTS && !getrlimit(RLIMIT_AS, &space) &&
        space.rlim_cur == RLIM_INFINITY) {
        const size_t wanted = larger(bytes, larger(total, FIRST_SEGMENT));
        if (!(e = add_segment(h, wanted)) && wanted > bytes && total)
            e = add_segment(h, larger(bytes, FIRST_SEGMENT));
    }
    errno = cause;
    return e;
}

/* Gives pages back to the system. It lets go of the lock meanwhile, since an MPI may have hooked
 * madvise to a cache of registered memory, which has locks and allocations of its own. */
static void clear(heap *h, extent *e, size_t pages, unsigned segment)
{
    const int cause = errno;
    mark(e, pages, EXTENT_CLEARING, segment);
    char *const start = start_of(h, e);
    pthread_mutex_unlock(&h->lock);
    if (madvise(start, pages * h->page, h->is_private ? MADV_DONTNEED : MADV_REMOVE) &&
        !h->is_private)
        memset(start, 0, pages * h->page); /* the program has locked them in memory */
    pthread_mutex_lock(&h->lock);
    enlist(h, e, pages, EXTENT_CLEAR, segment);
    errno = cause;
}

/* Whatever its offset in the first page. */
static bool recurs(const heap *h, size_t bytes)
{
    return bytes + h->page - h->last_huge <= 2 * h->page;
}

static void trim(heap *h)
{
    for (size_t most; h->kept > (most = h->most_kept + smaller(h->used, 2 * h->temporary));) {
        extent *const oldest = TAILQ_FIRST(&h->kept_by_age);
        const size_t surplus = smaller(oldest->pages, (h->kept - most + MiB) / h->page);
        extent *const tail = carve(h, oldest, oldest->pages - surplus, surplus, EXTENT_CLEARING);
        clear(h, tail, surplus, tail->segment);
    }
}

static void give_back(heap *h, extent *e, size_t pages, unsigned segment)
{
    const size_t bytes = pages * h->page;
    h->used -= bytes;
    if (bytes > HUGE_BLOCK) {
        h->temporary = recurs(h, bytes) ? bytes : 0;
        h->last_huge = bytes;
    } else {
        h->most_kept = larger(h->most_kept, 2 * bytes);
    }
    if (h->is_closed || (bytes > HUGE_BLOCK && !h->temporary))
        clear(h, e, pages, segment);
    else
        enlist(h, e, pages, EXTENT_KEPT, segment);
    trim(h);
}

/* ---- Blocks ---- */

void *heap_allocate(heap *h, size_t bytes, size_t alignment, bool zeroed)
{
    if (!bytes || bytes > LARGEST_BLOCK || alignment > LARGEST_BLOCK || h->is_closed)
        return NULL;
    alignment = larger(alignment, CACHE_LINE);
    pthread_mutex_lock(&h->lock);
    const size_t offset = (h->colour += COLOUR_STEP) % PAGE_BYTES & -alignment;
    const size_t pages = divide_up(offset + bytes, h->page);
    const size_t most = pages + divide_up(alignment, h->page) - 1;
    extent *e = NULL;
    if (pages * h->page <= h->limit - h->used && !(e = find(h, most, EXTENT_KEPT)) &&
        !(e = find(h, most, EXTENT_CLEAR)))
        e = grow(h, most * h->page);
    const bool is_dirty = e && e->state == EXTENT_KEPT;
    if (e) {
        const size_t skipped = quotient(-(uintptr_t)start_of(h, e) & (alignment - 1), h->page);
        e = carve(h, e, skipped, pages, EXTENT_USED);
        h->used += pages * h->page;
    }
    if (bytes > HUGE_BLOCK && !recurs(h, pages * h->page)) {
        h->temporary = 0;
        trim(h);
    }
    pthread_mutex_unlock(&h->lock);
    char *const block = e ? start_of(h, e) + offset : NULL;
    return zeroed && is_dirty ? memset(block, 0, bytes) : block;
}

size_t heap_usable_size(const heap *h, const void *block)
{
    const extent *const e = extent_of(h, block);
    return (size_t)(start_of(h, e) + e->pages * h->page - (const char *)block);
}

static bool extend(heap *h, extent *e, size_t pages)
{
    size_t reach = e->pages;
    while (reach < pages && is_free(e + reach))
        reach += e[reach].pages;
    if (reach < pages || (pages - e->pages) * h->page > h->limit - h->used)
        return false;
    h->used += (pages - e->pages) * h->page;
    for (size_t have = e->pages; have < pages;)
        have += carve(h, e + have, 0, smaller(e[have].pages, pages - have), EXTENT_USED)->pages;
    mark(e, pages, EXTENT_USED, e->segment);
    return true;
}

bool heap_resize(heap *h, void *block, size_t bytes)
{
    if (!bytes || bytes > LARGEST_BLOCK)
        return false;
    extent *const e = extent_of(h, block);
    const size_t had = e->pages;
    const size_t pages = divide_up((size_t)((char *)block - start_of(h, e)) + bytes, h->page);
    if (pages <= had && 2 * pages > had) /* the rest may well be wanted again */
        return true;
    pthread_mutex_lock(&h->lock);
    const bool fits = pages < had || extend(h, e, pages);
    if (pages < had) {
        mark(e, pages, EXTENT_USED, e->segment);
        give_back(h, e + pages, had - pages, e->segment);
    }
    pthread_mutex_unlock(&h->lock);
    return fits;
}

void heap_free(heap *h, void *block)
{
    extent *const e = extent_of(h, block);
    pthread_mutex_lock(&h->lock);
    give_back(h, e, e->pages, e->segment);
    pthread_mutex_unlock(&h->lock);
}
