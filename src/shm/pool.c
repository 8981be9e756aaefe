/* The pool is System V shared memory, marked for removal as soon as it is made. Linux still lets
 * others attach it, and frees it with the last of them however they end. It has no name in any
 * file system, and does not depend on the size of /dev/shm or on sharing a PID namespace. */
#include "shm/pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <unistd.h>

/* A ref is a segment's number in the directory, then an offset. Segment 0 holds the shares. */
enum { OFFSET_BITS = 48, SEGMENTS = 4096, HEADER_BYTES = 20 << 10, GRAIN = APART };

typedef struct {
    uint64_t secret;
    size_t share;
    /* Any rank writes these three. They are sequentially consistent. */
    atomic_int staying; /* members that have yet to depart */
    atomic_uint further_segments;
    atomic_uint directory[SEGMENTS]; /* their ids plus 1, once those are written */
} header;
_Static_assert(sizeof(header) <= HEADER_BYTES, "the header must fit before the first share");

/* Free space is listed in private memory, in order of address, so that it is never touched. */
typedef struct gap {
    pool_ref start;
    size_t bytes;
    struct gap *next;
} gap;

struct pool {
    header *header;
    pool_ref share_start;
    pthread_mutex_t lock;
    gap *gaps;
    size_t grown;
    bool has_outgrown; /* its share, whether or not it got more */
    atomic_uint reach;
    const heap *heap;                        /* or NULL */
    atomic_uint heap_numbers[HEAP_SEGMENTS]; /* in the directory; 0 until a segment is named */
    _Atomic(char *) mapped[SEGMENTS];        /* released once attached, and acquired */
};

static void *attach(int segment)
{
    void *const base = shmat(segment, NULL, 0);
    return (intptr_t)base == -1 ? NULL : base;
}

static void *make_segment(size_t bytes, int *segment)
{
    *segment = shmget(IPC_PRIVATE, bytes, IPC_CREAT | 0600);
    if (*segment < 0)
        return NULL;
    void *const base = attach(*segment);
    shmctl(*segment, IPC_RMID, NULL);
    return base;
}

/* If the list cannot grow, the space is lost to the pool, which is safe. */
static void add_gap(pool *p, pool_ref start, size_t bytes)
{
    gap **link = &p->gaps;
    while (*link && (*link)->start + (*link)->bytes < start)
        link = &(*link)->next;
    gap *g = *link;
    if (g && g->start + g->bytes == start) {
        g->bytes += bytes;
        gap *const next = g->next;
        if (next && next->start == start + bytes) {
            *g = (gap){g->start, g->bytes + next->bytes, next->next};
            free(next);
        }
    } else if (g && g->start == start + bytes) {
        *g = (gap){start, bytes + g->bytes, g->next};
    } else if ((g = malloc(sizeof *g))) {
        *g = (gap){start, bytes, *link};
        *link = g;
    }
}

static pool *open_share(header *h, int member)
{
    pool *const p = calloc(1, sizeof *p);
    if (!p) {
        shmdt(h);
        return NULL;
    }
    p->header = h;
    p->mapped[0] = (char *)h;
    pthread_mutex_init(&p->lock, NULL);
    p->share_start = HEADER_BYTES + (size_t)member * h->share;
    add_gap(p, p->share_start, h->share);
    return p;
}

pool *pool_create(int members, size_t share, pool_ticket *ticket)
{
    share = round_up(share, GRAIN);
    if (getrandom(&ticket->secret, sizeof ticket->secret, 0) < 0)
        return NULL;
    header *const h = make_segment(HEADER_BYTES + (size_t)members * share, &ticket->segment);
    if (!h)
        return NULL;
    h->secret = ticket->secret;
    h->share = share;
    h->staying = members;
    return open_share(h, 0);
}

pool *pool_join(const pool_ticket *ticket, int member)
{
    header *const h = attach(ticket->segment);
    if (!h)
        return NULL;
    if (h->secret != ticket->secret) { /* the same number in another IPC namespace */
        shmdt(h);
        errno = ENOENT;
        return NULL;
    }
    return open_share(h, member);
}

void pool_depart(pool *p)
{
    p->header->staying--;
}

bool pool_needs_member(const pool *p)
{
    return p->has_outgrown && p->header->staying > 0;
}

void pool_detach(pool *p)
{
    for (size_t i = 0; i < SEGMENTS; i++)
        if (p->mapped[i] && !(p->heap && heap_segment_of(p->heap, p->mapped[i])))
            shmdt(atomic_exchange(&p->mapped[i], NULL));
}

void pool_close(pool *p)
{
    pool_detach(p);
    for (gap *g = p->gaps, *next; g; g = next) {
        next = g->next;
        free(g);
    }
    pthread_mutex_destroy(&p->lock);
    free(p);
}

static pool_ref take(pool *p, size_t bytes, size_t alignment, pool_limit limit)
{
    const pool_ref lowest = limit == MAY_GROW ? p->share_start + p->header->share / 2 : 0;
    for (gap **link = &p->gaps, *g; (g = *link); link = &g->next) {
        const pool_ref before = g->start, start = round_up(larger(before, lowest), alignment);
        if (g->bytes < start - before + bytes || (limit == WITHIN_SHARE && start >> OFFSET_BITS))
            continue;
        *g = (gap){start + bytes, g->bytes - (start - before + bytes), g->next};
        if (!g->bytes) {
            *link = g->next;
            free(g);
        }
        if (start > before)
            add_gap(p, before, start - before);
        return start;
    }
    return 0;
}

/* Returns its number, or SEGMENTS if the directory is full. */
static unsigned enter_segment(pool *p, int segment, char *base)
{
    const unsigned number = atomic_fetch_add(&p->header->further_segments, 1) + 1;
    if (number >= SEGMENTS)
        return SEGMENTS;
    p->mapped[number] = base;
    p->header->directory[number] = (unsigned)segment + 1;
    return number;
}

/* Each further segment doubles this member's room, so that few are ever made. */
static bool grow(pool *p, size_t bytes)
{
    bytes = larger(bytes, p->header->share + p->grown);
    int segment;
    char *const base = make_segment(bytes, &segment);
    if (!base)
        return false;
    const unsigned number = enter_segment(p, segment, base);
    if (number == SEGMENTS) {
        shmdt(base);
        return false;
    }
    p->grown += bytes;
    add_gap(p, (pool_ref)number << OFFSET_BITS, bytes);
    return true;
}

static pool_ref allocate(pool *p, size_t bytes, size_t alignment, pool_limit limit)
{
    if (bytes >> OFFSET_BITS)
        return 0;
    bytes = round_up(larger(bytes, 1), GRAIN);
    pthread_mutex_lock(&p->lock);
    pool_ref ref = take(p, bytes, alignment, limit);
    p->has_outgrown |= !ref && limit == MAY_GROW;
    if (!ref && limit == MAY_GROW && grow(p, bytes))
        ref = take(p, bytes, alignment, limit);
    pthread_mutex_unlock(&p->lock);
    return ref;
}

pool_ref pool_allocate(pool *p, size_t bytes, pool_limit limit)
{
    return allocate(p, bytes, GRAIN, limit);
}

pool_ref pool_allocate_pages(pool *p, size_t bytes)
{
    return allocate(p, bytes, PAGE_BYTES, MAY_GROW);
}

void pool_release(pool *p, pool_ref ref, size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    const pool_ref start = round_up(ref, page), end = (ref + bytes) / page * page;
    if (start < end)
        madvise(pool_address(p, start), end - start, MADV_REMOVE);
    pool_free(p, ref, bytes);
}

void pool_free(pool *p, pool_ref ref, size_t bytes)
{
    pthread_mutex_lock(&p->lock);
    add_gap(p, ref, round_up(larger(bytes, 1), GRAIN));
    pthread_mutex_unlock(&p->lock);
}

/* Another rank's data belongs neither in this one's core dumps nor in its children. */
static void *attach_heap(int segment)
{
    struct shmid_ds facts;
    void *const base = shmctl(segment, IPC_STAT, &facts) ? NULL : attach(segment);
    if (base) {
        madvise(base, facts.shm_segsz, MADV_DONTDUMP);
        madvise(base, facts.shm_segsz, MADV_DONTFORK);
        madvise(base, facts.shm_segsz, MADV_HUGEPAGE);
    }
    return base;
}

static char *map_further_segment(pool *p, size_t number)
{
    pthread_mutex_lock(&p->lock);
    const unsigned entry = p->header->directory[number];
    if (!p->mapped[number] && entry)
        p->mapped[number] = (p->heap ? attach_heap : attach)((int)(entry - 1));
    pthread_mutex_unlock(&p->lock);
    return p->mapped[number];
}

void *pool_address(pool *p, pool_ref ref)
{
    const size_t number = ref >> OFFSET_BITS;
    char *base = atomic_load_explicit(&p->mapped[number], memory_order_acquire);
    if (!base && !(base = map_further_segment(p, number)))
        return NULL;
    return base + (ref & (((pool_ref)1 << OFFSET_BITS) - 1));
}

pool_ref pool_ref_in_share(const pool *p, const void *address)
{
    const pool_ref ref = (uintptr_t)address - (uintptr_t)p->header;
    return ref - p->share_start < p->header->share ? ref : 0;
}

void pool_include_heap(pool *p, const heap *own)
{
    p->heap = own;
}

pool_ref pool_ref_in_heap(pool *p, const void *address)
{
    const heap_segment *const s = heap_segment_of(p->heap, address);
    if (!s || p->heap->is_private) /* a child's ids name its parent's memory */
        return 0;
    atomic_uint *const number = &p->heap_numbers[s - p->heap->segments];
    if (!*number) {
        pthread_mutex_lock(&p->lock);
        if (!*number)
            *number = enter_segment(p, s->id, s->base);
        pthread_mutex_unlock(&p->lock);
    }
    return *number == SEGMENTS
               ? 0
               : (pool_ref)*number << OFFSET_BITS | (size_t)((const char *)address - s->base);
}

unsigned pool_attach_all(pool *p)
{
    const size_t count = smaller(p->header->further_segments, SEGMENTS - 1);
    unsigned reach = p->reach;
    while (reach < count && pool_address(p, (pool_ref)(reach + 1) << OFFSET_BITS))
        p->reach = ++reach;
    return reach;
}

unsigned pool_segment_of(pool_ref ref)
{
    return (unsigned)(ref >> OFFSET_BITS);
}
