#include "shm/nap.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* About a time slice, which a rank in a crowd may lose at any moment. */
enum { NAP_NANOSECONDS = 4000000 };
/* Each good nap forgives that part of the penalty, so about 70 make up for one in vain. */
enum { FORGIVEN_PART = 32, MOST_SKIPS = 4096 };

void nap(napper *n, bell *b, unsigned heard)
{
    if (n->skips) {
        n->skips--;
        return;
    }
    const struct timespec longest = {.tv_nsec = NAP_NANOSECONDS};
    b->sleepers++;
    if (syscall(SYS_futex, &b->rings, FUTEX_WAIT, heard, &longest) && errno == ETIMEDOUT)
        n->skips = n->penalty = (unsigned)smaller(8 * n->penalty + 8, MOST_SKIPS);
    else
        n->penalty -= (unsigned)divide_up(n->penalty, FORGIVEN_PART);
    b->sleepers--;
}

void bell_ring(bell *b)
{
    b->rings++;
    if (b->sleepers)
        syscall(SYS_futex, &b->rings, FUTEX_WAKE, INT_MAX);
}
