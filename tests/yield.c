/* Preloaded under MPICH, which otherwise spins for milliseconds when ranks outnumber cores. */
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>

typedef unsigned progress_function(void *worker);

__attribute__((visibility("default"))) unsigned ucp_worker_progress(void *worker)
{
    static _Atomic(progress_function *) real;
    if (!real)
        real = (progress_function *)dlsym(RTLD_NEXT, "ucp_worker_progress");
    if (!real) /* UCX was loaded with local symbols, as under Python */
        real = (progress_function *)dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
    const unsigned events = real(worker);
    if (!events)
        sched_yield();
    return events;
}

/* Over TCP, MPICH 4.0 hangs in MPI_Finalize: a rank waits for a peer to acknowledge the closing of
 * their connection, after that peer has stopped polling. The connections go with the process. */
__attribute__((visibility("default"))) void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
