/* Collectives on a CUDA GPU's memory, and on ordinary memory beside it. Run it under `tutti run`.
 * It times the host in turns with Tutti, unless its argument is `unaware`, for a host that cannot
 * reach the GPU. */
#include "median.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 21, WARM_UP_CALLS = 130, LONGEST = 16 << 20 };

typedef struct {
    int (*allreduce)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
    int (*bcast)(void *, int, MPI_Datatype, int, MPI_Comm);
    int (*alltoall)(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm);
} functions;

typedef enum { ALLREDUCE, BCAST, ALLTOALL, KINDS } kind;

static void find(void *library, const char *name, void *function)
{
    const void *const symbol = library ? dlsym(library, name) : NULL;
    if (!symbol) {
        fprintf(stderr, "gpu: there is no %s\n", name);
        exit(EXIT_FAILURE);
    }
    memcpy(function, (const void *)&symbol, sizeof symbol);
}

static void *allocate_on_gpu(size_t bytes)
{
    int (*start)(unsigned), (*retain)(void **, int), (*make_current)(void *),
        (*allocate)(void **, size_t);
    void *const cuda = dlopen("libcuda.so.1", RTLD_NOW), *context, *memory = NULL;
    find(cuda, "cuInit", (void *)&start);
    find(cuda, "cuDevicePrimaryCtxRetain", (void *)&retain);
    find(cuda, "cuCtxSetCurrent", (void *)&make_current);
    find(cuda, "cuMemAlloc_v2", (void *)&allocate);
    if (start(0) || retain(&context, 0) || make_current(context) || allocate(&memory, bytes)) {
        fprintf(stderr, "gpu: CUDA gives no memory\n");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static double time_a_call(const functions *f, kind which, char *in, char *out, int count)
{
    const int calls = count < 10000 ? 10 : 1;
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    for (int i = 0; i < calls; i++)
        if (which == ALLREDUCE)
            f->allreduce(in, out, count, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
        else if (which == BCAST)
            f->bcast(out, count, MPI_INT, 0, MPI_COMM_WORLD);
        else
            f->alltoall(in, count, MPI_INT, out, count, MPI_INT, MPI_COMM_WORLD);
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return 1e6 * seconds / calls;
}

/* The barriers of the warm-up let the ranks agree on where their long buffers lie. */
static void run_cell(const functions *host, kind which, char *in, char *out, int bytes,
                     const char *place)
{
    static const char *const names[KINDS] = {"allreduce", "bcast", "alltoall"};
    const functions tutti = {MPI_Allreduce, MPI_Bcast, MPI_Alltoall};
    double ours[SAMPLES], theirs[SAMPLES] = {0};
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    time_a_call(&tutti, which, in, out, bytes / 4);
    for (int i = 0; i < WARM_UP_CALLS; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < SAMPLES; i++) {
        ours[i] = time_a_call(&tutti, which, in, out, bytes / 4);
        theirs[i] = host ? time_a_call(host, which, in, out, bytes / 4) : 0;
    }
    if (rank == 0)
        printf("%-8s %-10s %9d %10.2f %10.2f %6.2f\n", place, names[which], bytes,
               median(ours, SAMPLES), median(theirs, SAMPLES),
               median(theirs, SAMPLES) / median(ours, SAMPLES));
}

int main(int argc, char **argv)
{
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Dl_info library;
    functions host;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_processor_name"), &library);
    void *const mpi = dlopen(library.dli_fname, RTLD_NOLOAD | RTLD_LAZY);
    find(mpi, "PMPI_Allreduce", (void *)&host.allreduce);
    find(mpi, "PMPI_Bcast", (void *)&host.bcast);
    find(mpi, "PMPI_Alltoall", (void *)&host.alltoall);
    const bool is_aware = argc < 2 || strcmp(argv[1], "unaware") != 0;
    const size_t each = (size_t)ranks * LONGEST;
    char *const there = allocate_on_gpu(2 * each), *const here = calloc(2, each);
    for (int on_gpu = 0; here && on_gpu < 2; on_gpu++)
        for (int bytes = 8; bytes <= LONGEST; bytes *= 8)
            for (kind which = 0; which < KINDS; which++)
                run_cell(is_aware || !on_gpu ? &host : NULL, which, on_gpu ? there : here,
                         (on_gpu ? there : here) + each, bytes, on_gpu ? "gpu" : "ordinary");
    free(here);
    return MPI_Finalize();
}
