#include "trigger/devices/shm/move.h"

#include "pool/remote.h"

#include <pthread.h>
#include <string.h>

/* What is read from another process is used again while it is still in the cache. */
enum { CHUNK = 128 << 10 };

static pthread_key_t bounce_key;

static void make_bounce_key(void)
{
    pthread_key_create(&bounce_key, free);
}

/* Two chunks that each thread keeps, since fresh memory costs more than the copy. */
static char *bounce_memory(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_bounce_key);
    char *memory = pthread_getspecific(bounce_key);
    if (memory)
        return memory;
    memory = aligned_alloc(CACHE_LINE, (size_t)2 * CHUNK);
    if (memory && pthread_setspecific(bounce_key, memory)) {
        free(memory);
        return NULL;
    }
    return memory;
}

/* A site as this rank sees it. */
typedef struct {
    char *near;    /* NULL if it lies in another process */
    uintptr_t far; /* there */
    pid_t process;
} view;

static view view_of(const executor *e, site s, size_t offset)
{
    if (s.rank == NOBODY)
        return (view){.near = reach(e, s.at + offset)};
    if (s.rank == e->rank)
        return (view){.near = (char *)(uintptr_t)(s.at + offset)};
    return (view){.far = s.at + offset, .process = s.process};
}

/* The bytes where they lie, or else read into `room`. NULL on failure. */
static const char *fetch(view v, size_t offset, size_t bytes, char *room)
{
    if (v.near)
        return v.near + offset;
    return remote_read(v.process, v.far + offset, room, bytes) ? room : NULL;
}

static bool copy(view to, view from, size_t bytes)
{
    if (to.near && from.near) {
        memcpy(to.near, from.near, bytes);
        return true;
    }
    if (to.near)
        return remote_read(from.process, from.far, to.near, bytes);
    if (from.near)
        return remote_write(to.process, to.far, from.near, bytes);
    char *const room = bounce_memory();
    for (size_t done = 0; room && done < bytes; done += CHUNK) {
        const size_t length = smaller(CHUNK, bytes - done);
        if (!fetch(from, done, length, room) ||
            !remote_write(to.process, to.far + done, room, length))
            return false;
    }
    return room != NULL;
}

static bool accumulate(view to, view left, view right, const payload *p, size_t bytes)
{
    reduce_kernel *const kernel = reduce_kernel_for(p->operation, p->element);
    if (to.near && left.near && right.near) {
        kernel(to.near, left.near, right.near, bytes);
        return true;
    }
    char *const room = bounce_memory();
    const size_t most = CHUNK - CHUNK % element_size(p->element);
    for (size_t done = 0; room && done < bytes; done += most) {
        const size_t length = smaller(most, bytes - done);
        const char *const a = fetch(left, done, length, room);
        const char *const b = fetch(right, done, length, left.near ? room : room + CHUNK);
        if (!a || !b)
            return false;
        kernel(to.near ? to.near + done : room, a, b, length);
        if (!to.near && !remote_write(to.process, to.far + done, room, length))
            return false;
    }
    return room != NULL;
}

bool move_bytes(const executor *e, const shared_window *w, size_t window_offset, const payload *p,
                size_t payload_offset, size_t bytes)
{
    if (!bytes)
        return true;
    const view to = view_of(e, w->to, window_offset), from = view_of(e, p->from, payload_offset);
    if (p->action == ACTION_PUT)
        return copy(to, from, bytes);
    const view seed = view_of(e, w->seed, window_offset);
    return w->seed_is_right ? accumulate(to, from, seed, p, bytes)
                            : accumulate(to, seed, from, p, bytes);
}
