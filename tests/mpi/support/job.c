#include "support/job.h"

#include <execinfo.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int rank, size;
static char activity[400] = "starting";

void doing(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(activity, sizeof activity, format, arguments);
    va_end(arguments);
    const char *const limit = getenv("LAUNCH_TIMEOUT");
    alarm(limit ? (unsigned)strtoul(limit, NULL, 10) / 2 : 60);
}

static void tell_of_failure(const char *text)
{
    dprintf(STDERR_FILENO, "FAILED at rank %d of %d: %s: %s\n", rank, size, activity, text);
    usleep(200000); /* The launcher ends the other ranks, who may have more to tell. */
}

void fail(const char *format, ...)
{
    char text[MPI_MAX_ERROR_STRING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tell_of_failure(text);
    _exit(EXIT_FAILURE);
}

/* Printing is not safe here, but the process is lost in any case. */
static void on_signal(int number)
{
    void *frames[24];
    backtrace_symbols_fd(frames, backtrace(frames, COUNT(frames)), STDERR_FILENO);
    fail("%s", number == SIGALRM ? "timed out" : strsignal(number));
}

static void on_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(*code, text, &length);
    tell_of_failure(text);
    /* When a rank merely exits, MPICH's launcher may leave those on other nodes running. */
    MPI_Abort(WORLD, EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}

void join_job(void)
{
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size <= MAX_RANKS, "at most %d ranks", MAX_RANKS);

    void *frame;
    backtrace(&frame, 1); /* The first call loads a library, which a signal handler must not. */
    static const int signals[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    for (int i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
}

void *allocate(size_t bytes)
{
    void *memory;
    CHECK(!posix_memalign(&memory, GUARD, larger(bytes, 1)), "no memory for %zu bytes", bytes);
    return memory;
}

long memory_kib(const char *field)
{
    FILE *const file = fopen("/proc/self/status", "r");
    CHECK(file, "cannot open /proc/self/status");
    char line[256];
    do
        CHECK(fgets(line, sizeof line, file), "/proc/self/status has no %s", field);
    while (strncmp(line, field, strlen(field)) != 0);
    fclose(file);
    return strtol(line + strlen(field) + 1, NULL, 10);
}

void check_growth(long kib, long limit_kib)
{
#ifdef __SANITIZE_ADDRESS__ /* it holds freed memory back */
    limit_kib = LONG_MAX;
#endif
    CHECK(kib < limit_kib, "memory grew by %ld KiB", kib);
}

MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

MPI_Op user_op(MPI_User_function *function, bool commutes)
{
    MPI_Op op;
    MPI_Op_create(function, commutes, &op);
    return op;
}
