/* The software engines poll in a thread that never yields, so each message would cost
 * a time slice when ranks outnumber cores. With this, they yield. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

/* Sandia's Portals over shared memory takes a lock in each turn of its loop. */
EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    static _Thread_local unsigned turns;
    while (++turns % 256 == 0 || pthread_spin_trylock(lock))
        sched_yield();
    return 0;
}

/* The same over UDP. */
EXPORT ssize_t recvfrom(int socket, void *to, size_t bytes, int flags, void *from, void *length)
{
    const ssize_t got = syscall(SYS_recvfrom, socket, to, bytes, flags, from, length);
    if (got < 0 && errno == EAGAIN)
        sched_yield();
    return got;
}

/* libfabric's sockets provider. */
EXPORT int epoll_wait(int set, void *events, int most, int milliseconds)
{
    const int found = (int)syscall(SYS_epoll_pwait, set, events, most, milliseconds, NULL, 0);
    if (!found && !milliseconds)
        sched_yield();
    return found;
}
