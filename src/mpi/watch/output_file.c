#include "mpi/watch/output_file.h"

#include "mpi/host/functions.h"
#include "mpi/host/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Outside a batch system, the number of the first rank's process will do. */
static int print_job_number(char *to, size_t room)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID",
                                            "LSB_JOBID",    "FLUX_JOB_ID", "JOB_ID"};
    for (size_t i = 0; i < LENGTH(variables); i++) {
        const char *const number = getenv(variables[i]);
        if (number && *number && !strchr(number, '/'))
            return snprintf(to, room, "%s", number);
    }
    return snprintf(to, room, "%d", getpid());
}

static bool expand(char name[PATH_MAX], const char *pattern)
{
    size_t length = 0;
    for (const char *c = pattern; *c && length < PATH_MAX; c++)
        if (c[0] == '%' && c[1] == 'j') {
            length += (size_t)print_job_number(name + length, PATH_MAX - length);
            c++;
        } else {
            name[length++] = *c;
            c += c[0] == '%' && c[1] == '%';
        }
    name[smaller(length, PATH_MAX - 1)] = '\0';
    errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

bool output_open(output_file *f, const char *pattern, const char *content, error_text *why)
{
    char *const name = job_allocate(PATH_MAX, 1);
    struct stat kind;
    const int descriptor =
        expand(name, pattern) ? open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    const bool opened = descriptor >= 0 || set_error(why, "cannot write the %s to %.300s: %s",
                                                     content, name, strerror(errno));
    if (opened) {
        f->descriptor = descriptor;
        /* Each rank has its own /dev/stdout, and the program may change its folder. */
        f->is_plain = !fstat(descriptor, &kind) && S_ISREG(kind.st_mode) && realpath(name, f->name);
        if (!f->is_plain)
            memcpy(f->name, name, PATH_MAX);
    }
    free(name);
    return opened;
}

void output_share(output_file *f)
{
    host.MPI_Bcast(f, offsetof(output_file, descriptor), MPI_BYTE, 0, job.world);
}

int output_take(output_file *f)
{
    if (!f->descriptor && f->is_plain)
        f->descriptor = open(f->name, O_WRONLY | O_CLOEXEC);
    if (f->descriptor <= 0)
        return -1;
    if (f->is_plain) {
        flock(f->descriptor, LOCK_EX);
        lseek(f->descriptor, 0, SEEK_SET);
    }
    return f->descriptor;
}

void output_release(output_file *f)
{
    if (!f->is_plain)
        return;
    f->left_bytes = (size_t)lseek(f->descriptor, 0, SEEK_CUR);
    if (!ftruncate(f->descriptor, (off_t)f->left_bytes))
        flock(f->descriptor, LOCK_UN);
}

bool output_was_taken_over(const output_file *f)
{
    struct stat now;
    return f->left_bytes && !fstat(f->descriptor, &now) && (size_t)now.st_size != f->left_bytes;
}

static bool write_all(int descriptor, const char *text, size_t bytes)
{
    for (ssize_t done; bytes; text += done, bytes -= (size_t)done)
        if ((done = write(descriptor, text, bytes)) < 0 && (done = 0, errno != EINTR))
            return false;
    return true;
}

bool output_replace(output_file *f, const char *text)
{
    struct stat old = {0};
    const int descriptor = output_take(f);
    if (descriptor < 0)
        return false;
    if (f->is_plain)
        fstat(descriptor, &old);
    const size_t length = strlen(text), padded = larger(length + 1, (size_t)old.st_size);
    char *const whole = malloc(padded);
    if (whole) {
        memset(whole, ' ', padded);
        memcpy(whole, text, length + 1);
        whole[length] = '\n';
    }
    const bool written = whole && write_all(descriptor, whole, padded);
    const int cause = errno;
    free(whole);
    lseek(descriptor, written ? (off_t)length + 1 : 0, SEEK_SET);
    output_release(f);
    errno = cause;
    return written;
}

bool output_close(output_file *f)
{
    const bool closed = f->descriptor <= 0 || !close(f->descriptor);
    f->descriptor = -1;
    return closed;
}
