#include "shm/cross_memory.h"

#include <sys/uio.h>

typedef ssize_t transfer(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                         unsigned long, unsigned long);

/* One system call moves at most 2 GiB. */
static bool transfer_all(transfer *move, pid_t process, uintptr_t theirs, char *mine, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        const struct iovec local = {mine + done, bytes - done};
        const struct iovec remote = {(void *)(theirs + done), bytes - done};
        const ssize_t moved = move(process, &local, 1, &remote, 1, 0);
        if (moved <= 0)
            return false;
        done += (size_t)moved;
    }
    return true;
}

bool remote_read(pid_t process, uintptr_t from, void *to, size_t bytes)
{
    return transfer_all(process_vm_readv, process, from, to, bytes);
}

bool remote_write(pid_t process, uintptr_t to, const void *from, size_t bytes)
{
    return transfer_all(process_vm_writev, process, to, (char *)from, bytes);
}
