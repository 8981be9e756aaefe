/* Every form of every collective. */
#include "mpi/dispatch/fast.h"
#include "mpi/dispatch/serve.h"
#include "mpi/interpose/export.h"
#include "mpi/watch/repeats.h"

ALWAYS_INLINE bool fast_repeat(const arguments *a, int *code, const void *returns_to,
                               uintptr_t frame)
{
    const repeat *const r = a->large ? NULL : repeat_begin(a, returns_to, frame);
    if (!r || !fast_call(a, code, NULL))
        return false;
    repeat_end(r, a->collective);
    return true;
}

ALWAYS_INLINE bool fast_unwatched(const arguments *a, int *code)
{
    return a->large ? fast_call_any(a, code, NULL) : fast_call(a, code, NULL);
}

/* The long way and the watched one are functions of their own, so that the fast one stores no
 * arguments. */
#define COLLECTIVE_FUNCTION(name, parameters, passed, fields)                         \
    __attribute__((noinline)) static int serve_##name parameters                      \
    {                                                                                 \
        entry e;                                                                      \
        e.turn = NO_TURN;                                                             \
        const int code = serve(&(const arguments){.comm = comm, SPREAD fields}, &e);  \
        return code == HANDED_ON ? host.name passed : code;                           \
    }                                                                                 \
    __attribute__((noinline)) static int watch_##name parameters                      \
    {                                                                                 \
        arguments given;                                                              \
        entry e;                                                                      \
        int code = MPI_SUCCESS;                                                       \
        if (fast_repeat(&(const arguments){.comm = comm, SPREAD fields}, &code,       \
                        __builtin_return_address(0), (uintptr_t)&given))              \
            return code;                                                              \
        given = (arguments){.comm = comm, SPREAD fields};                             \
        accounts_call(&e, &given, __builtin_return_address(0));                       \
        if ((e.turn != HOSTS_TURN && fast_call_any(&given, &code, &e)) ||             \
            (code = serve(&given, &e)) != HANDED_ON)                                  \
            return code;                                                              \
        accounts_hand_on(&e);                                                         \
        code = host.name passed;                                                      \
        accounts_end_on_host(&e, &given, code);                                       \
        return code;                                                                  \
    }                                                                                 \
    MPI_FUNCTION(name, parameters, passed)                                            \
    {                                                                                 \
        int code = MPI_SUCCESS;                                                       \
        if (job.settings.watched)                                                     \
            return watch_##name passed;                                               \
        return fast_unwatched(&(const arguments){.comm = comm, SPREAD fields}, &code) \
                   ? code                                                             \
                   : serve_##name passed;                                             \
    }

COLLECTIVE_FUNCTIONS
