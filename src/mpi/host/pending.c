#include "mpi/host/pending.h"

#include "base/clock.h"
#include "mpi/host/job.h"

#include <stdatomic.h>

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER,
                       watch_lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, pending) listed = TAILQ_HEAD_INITIALIZER(listed);
static atomic_size_t listed_count;
static void (*_Atomic keep_watch)(void);

/* While a thread is at Tutti's work, its own calls to the host must not lead it to more. It may
 * hold a lock, or be starting a request, where the program expects none of its code to run. */
static _Thread_local unsigned depth;

void pending_lock(void)
{
    if (job.threaded)
        pthread_mutex_lock(&list_lock);
}

void pending_unlock(void)
{
    if (job.threaded)
        pthread_mutex_unlock(&list_lock);
}

bool pending_enter(pending *p)
{
    if (p->is_entered)
        return false;
    depth++;
    return p->is_entered = true;
}

void pending_leave(pending *p, bool has_more)
{
    depth--;
    p->is_entered = false;
    if (has_more == p->is_listed)
        return;
    if ((p->is_listed = has_more))
        TAILQ_INSERT_TAIL(&listed, p, link);
    else
        TAILQ_REMOVE(&listed, p, link);
    atomic_store_explicit(&listed_count, listed_count + (has_more ? 1 : SIZE_MAX),
                          memory_order_relaxed);
}

void progress_lock(void)
{
    if (job.threaded)
        pthread_mutex_lock(&watch_lock);
    depth++;
}

void progress_unlock(void)
{
    depth--;
    if (job.threaded)
        pthread_mutex_unlock(&watch_lock);
}

bool progress_has_work(void)
{
    return atomic_load_explicit(&listed_count, memory_order_relaxed) || keep_watch;
}

/* Each piece of work goes to the back as it is entered, since any may be gone afterwards. */
static void advance_some(size_t most)
{
    for (size_t turns = smaller(listed_count, most); turns > 0; turns--) {
        pending_lock();
        pending *const p = TAILQ_FIRST(&listed);
        if (p) {
            TAILQ_REMOVE(&listed, p, link);
            TAILQ_INSERT_TAIL(&listed, p, link);
        }
        const bool entered = p && pending_enter(p);
        pending_unlock();
        if (entered)
            p->advance(p);
    }
    void (*const watch)(void) = keep_watch;
    if (watch && (!job.threaded || pthread_mutex_trylock(&watch_lock) == 0)) {
        depth++;
        watch();
        progress_unlock();
    }
}

/* For the hook, which delays the program's own messages. It rests many times as long as it takes to
 * find that nothing has moved. The rest goes by the clock, so that a program that polls seldom gets
 * a round each time. One that polls during a rest is spinning, and even the clock would slow it. */
static void advance_if_rested(void)
{
    enum { REST_NANOSECONDS = 4000 /* for each piece of work */, POLLS_BETWEEN_LOOKS = 7 };
    static _Thread_local uint64_t rest_ends;
    static _Thread_local unsigned polls_to_skip;
    if (polls_to_skip) {
        polls_to_skip--;
        return;
    }
    const uint64_t now = monotonic_nanoseconds();
    if (now < rest_ends) {
        polls_to_skip = POLLS_BETWEEN_LOOKS;
        return;
    }
    advance_some(SIZE_MAX);
    rest_ends = now + REST_NANOSECONDS * larger(listed_count, 1);
}

void progress_nudge(void)
{
    if (progress_has_work() && !depth)
        advance_if_rested();
}

void pending_advance(size_t most)
{
    if (progress_has_work() && !depth)
        advance_some(most);
}

void pending_keep_watch(void (*function)(void))
{
    keep_watch = function;
}

void pending_drop_all(void)
{
    TAILQ_INIT(&listed);
    listed_count = 0;
    keep_watch = NULL;
}
