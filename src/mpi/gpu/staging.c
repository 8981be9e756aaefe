#include "mpi/gpu/staging.h"

#include "mpi/host/errors.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/queue.h>

/* Pinning takes longer than many copies do. What could not be kept is not pinned at all. */
#define SMALLEST_STAGING (16 * KiB)
#define LARGEST_KEPT (256 * MiB)
#define MOST_KEPT (2 * LARGEST_KEPT)

typedef struct idle_staging {
    SLIST_ENTRY(idle_staging) link;
} idle_staging;

static SLIST_HEAD(, idle_staging) idle[64]; /* by the power of two */
static size_t idle_bytes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t class_of(size_t bytes)
{
    return bit_width(larger(bytes, SMALLEST_STAGING) - 1);
}

static size_t room_for(size_t bytes)
{
    return bytes > LARGEST_KEPT ? bytes : (size_t)1 << class_of(bytes);
}

static bool can_pin(const gpu_place *place, size_t bytes)
{
    return bytes <= LARGEST_KEPT && place->driver->pin;
}

void *gpu_borrow(const gpu_place *place, size_t bytes)
{
    pthread_mutex_lock(&lock);
    void *pages = bytes > LARGEST_KEPT ? NULL : SLIST_FIRST(&idle[class_of(bytes)]);
    if (pages) {
        SLIST_REMOVE_HEAD(&idle[class_of(bytes)], link);
        idle_bytes -= room_for(bytes);
    }
    pthread_mutex_unlock(&lock);
    if (pages)
        return pages;
    pages = mmap(NULL, room_for(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (can_pin(place, bytes) && place->driver->enter(place)) {
        place->driver->pin(pages, room_for(bytes));
        place->driver->leave(place);
    }
    return pages;
}

void gpu_give_back(const gpu_place *place, void *staging, size_t bytes)
{
    pthread_mutex_lock(&lock);
    const bool keeps = bytes <= LARGEST_KEPT && idle_bytes + room_for(bytes) <= MOST_KEPT;
    if (keeps) {
        SLIST_INSERT_HEAD(&idle[class_of(bytes)], (idle_staging *)staging, link);
        idle_bytes += room_for(bytes);
    }
    pthread_mutex_unlock(&lock);
    if (keeps)
        return;
    if (can_pin(place, bytes) && place->driver->enter(place)) {
        place->driver->unpin(staging);
        place->driver->leave(place);
    }
    munmap(staging, room_for(bytes));
}

static void insist(bool works)
{
    if (!works)
        abort_job("the GPU's driver could not copy a buffer");
}

static void enter(const gpu_place *place)
{
    insist(!place->driver->enter || place->driver->enter(place));
}

static void leave(const gpu_place *place)
{
    insist(!place->driver->leave || place->driver->leave(place));
}

void gpu_start_copy(const gpu_place *place, void *to, const void *from, size_t bytes)
{
    enter(place);
    insist(place->driver->copy(place, to, from, bytes));
    leave(place);
}

void gpu_end_copies(const gpu_place *place)
{
    enter(place);
    insist(!place->driver->end_copies || place->driver->end_copies());
    leave(place);
}

typedef enum { READ, WRITE } direction;

/* A run at a time, since a kernel may be working in the gaps. */
static void move(direction way, const gpu_place *place, const buffer *b, size_t bytes, char *packed)
{
    const layout *const l = b->layout;
    for (size_t done = 0, run = bytes; done < bytes; done += run) {
        const ptrdiff_t offset = !l ? 0
                                    : (ptrdiff_t)(done / l->element.size) * l->extent +
                                          shape_place_of(&l->element, done % l->element.size, &run);
        char *const there = (char *)((intptr_t)b->base + offset);
        gpu_start_copy(place, way == READ ? packed + done : there,
                       way == READ ? there : packed + done, run);
    }
    gpu_end_copies(place);
}

void gpu_read(const gpu_place *place, const buffer *b, size_t bytes, void *to)
{
    move(READ, place, b, bytes, to);
}

void gpu_write(const gpu_place *place, const buffer *b, size_t bytes, const void *from)
{
    move(WRITE, place, b, bytes, (char *)from);
}
