/* The job's ranks on this machine, as one of them sees it. */
#pragma once

#include "base/status.h"
#include "shm/places.h"
#include "shm/pool.h"

#include <pthread.h>
#include <sys/types.h>

typedef struct {
    pid_t process;
    place place;
} local_rank;

/* The host's messages, which carry what the pool has no room for. A request of 0 has failed. */
typedef struct {
    uintptr_t (*send)(int local_rank, int tag, const void *from, size_t bytes);
    uintptr_t (*receive)(int local_rank, int tag, void *to, size_t bytes);
    /* STATUS_PENDING until the request has ended. */
    status (*test)(uintptr_t request);
} courier;

typedef struct {
    pool *pool;
    const local_rank *local_ranks;
    bool single_copy;   /* agreed: every local rank may read and write every other's memory */
    bool crowded;       /* agreed: the local ranks outnumber their processors */
    bool threaded;      /* several threads may be in collectives at once */
    void (*poll)(void); /* keeps the host's messages and Tutti's own requests moving */
    bool poll_yields;   /* when idle. A second yield would cost another turn of the scheduler */
    pool *heap;         /* all local ranks have one, or none */
    const courier *courier;
    /* Agreed: whatever MPI call a rank waits in, it keeps its nonblocking calls moving. */
    bool always_progresses;

    _Atomic enum { UNTIMED, KEEPS_PACE, CRAWLS } string_copy; /* see slows_string_copy */
    pool_ref scoreboard;           /* of the teams whose first rank this is; or 0 */
    _Atomic(char *) spare_scratch; /* of a transfer; or NULL */
    pthread_mutex_t lock;          /* guards what follows */
    struct lender *lender;
    struct team *closing;
    unsigned channels_with_pingpongs;
} node;

static inline void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Work for each turn of this thread's waits, in place of spinning. It says if it polled the host.
 */
typedef struct {
    bool (*run)(void *subject);
    void *subject;
} wait_callback;

/* NULL ends it. */
void node_set_wait_callback(const wait_callback *e);
/* Runs it once. Returns whether it has polled the host, and so has messages in flight. */
bool node_runs_wait_callback(void);

enum { TURNS_BEFORE_POLLING = 3 };

/* One turn of a wait. `turns` starts at 0. */
void node_idle(const node *n, unsigned *turns);

static inline void node_lock(node *n)
{
    if (n->threaded)
        pthread_mutex_lock(&n->lock);
}

static inline void node_unlock(node *n)
{
    if (n->threaded)
        pthread_mutex_unlock(&n->lock);
}
