#include "shm/heap_copy.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGES_AT_ONCE = 1024 };

/* mincore does not tell a page in swap from one that was never touched. */
static bool may_be_swapped(void)
{
    struct shm_info all;
    return shmctl(0, SHM_INFO, (struct shmid_ds *)&all) < 0 || all.shm_swp;
}

/* Returns how many bytes it has dealt with. They end a page, unless they are all. */
static size_t copy_touched(const heap *h, char *to, const char *from, size_t bytes, bool skips)
{
    unsigned char is_present[PAGES_AT_ONCE];
    const size_t lead = (uintptr_t)from % h->page;
    bytes = smaller(bytes, PAGES_AT_ONCE * h->page - lead);
    const size_t pages = divide_up(lead + bytes, h->page);
    bool has_holes = skips && !mincore((void *)(from - lead), lead + bytes, is_present);
    if (has_holes) {
        size_t present = 0;
        for (size_t i = 0; i < pages; i++)
            present += is_present[i] & 1;
        has_holes = present < pages && !may_be_swapped();
    }
    if (!has_holes)
        memcpy(to, from, bytes);
    for (size_t i = 0; has_holes && i < pages; i++) {
        const size_t at = i ? i * h->page - lead : 0;
        if (is_present[i] & 1)
            memcpy(to + at, from + at, smaller((i + 1) * h->page - lead, bytes) - at);
    }
    return bytes;
}

void heap_move_out(heap *h, void *to, void *block, size_t bytes)
{
    const int cause = errno;
    const bool skips = !h->is_private && !may_be_swapped();
    for (size_t done = 0, moved; done < bytes; done += moved) {
        char *const from = (char *)block + done;
        moved = copy_touched(h, (char *)to + done, from, bytes - done, skips);
        const size_t lead = (uintptr_t)from % h->page;
        if (done + moved < bytes && !h->is_private)
            madvise(from - lead, lead + moved, MADV_REMOVE);
    }
    heap_free(h, block);
    errno = cause;
}

/* MPIs hook munmap and mremap with code that takes locks, which a fork cannot afford. */
static void unmap(char *start, size_t bytes)
{
    syscall(SYS_munmap, start, bytes);
}

/* It reads through a mapping of its own, since the program may have protected some pages. */
static void copy_segment(const heap *h, heap_segment *s, bool skips)
{
    s->copy = mmap(NULL, s->bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (s->copy == MAP_FAILED)
        return;
    char *const view = shmat(s->id, NULL, 0);
    const char *const from = (intptr_t)view == -1 ? s->base : view;
    for (size_t at = 0; at < s->bytes;) {
        const extent *const e = s->tags + at / h->page;
        const size_t end = at + e->pages * h->page;
        while (e->state == EXTENT_USED && at < end)
            at += copy_touched(h, s->copy + at, from + at, end - at, skips);
        at = end;
    }
    if (from == view)
        unmap(view, s->bytes);
}

void heap_before_fork(heap *h)
{
    const int cause = errno;
    pthread_mutex_lock(&h->lock);
    const bool skips = h->segment_count && !may_be_swapped();
    for (unsigned i = 0; !h->is_private && i < h->segment_count; i++)
        copy_segment(h, &h->segments[i], skips);
    errno = cause;
}

void heap_in_parent(heap *h)
{
    for (unsigned i = 0; !h->is_private && i < h->segment_count; i++)
        if (h->segments[i].copy != MAP_FAILED)
            unmap(h->segments[i].copy, h->segments[i].bytes);
    pthread_mutex_unlock(&h->lock);
}

void heap_in_child(heap *h)
{
    static const char failure[] = "tutti: no memory for a forked child's copy of the heap\n";
    const unsigned count = h->is_private ? 0 : h->segment_count;
    h->is_private = true;
    h->is_closed = true;
    pthread_mutex_init(&h->lock, NULL);
    for (const heap_segment *s = h->segments; s < h->segments + count; s++)
        if (s->copy == MAP_FAILED || syscall(SYS_mremap, s->copy, s->bytes, s->bytes,
                                             MREMAP_MAYMOVE | MREMAP_FIXED, s->base) == -1)
            _exit(write(STDERR_FILENO, failure, sizeof failure - 1) < 0 ? 126 : 127);
}
