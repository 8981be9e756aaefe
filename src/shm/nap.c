#include "shm/nap.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* About a time slice, which a rank in a crowd may lose at any moment. */
enum { NAP_NANOSECONDS = 4000000, MOST_SKIPS = 4096 };

/* The kernel compares the word's first half. If that hides a change, the nap lasts to its end. */
void nap(napper *n, const _Atomic uint64_t *word, uint64_t seen)
{
    if (n->skips) {
        n->skips--;
        return;
    }
    const struct timespec longest = {.tv_nsec = NAP_NANOSECONDS};
    if (syscall(SYS_futex, word, FUTEX_WAIT, (uint32_t)seen, &longest) && errno == ETIMEDOUT)
        n->skips = n->penalty = (unsigned)smaller(8 * n->penalty + 8, MOST_SKIPS);
    else if (n->penalty)
        n->penalty--;
}

void nap_end(const _Atomic uint64_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
