/* A sum of 1 MiB of half-precision numbers, on Tutti and on the host in turns. Run it under
 * `tutti run`. */
#include "median.h"

#include <dlfcn.h>
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef MPIX_C_FLOAT16

enum { SAMPLES = 51, CALLS = 4, COUNT = 1 << 19, ONE = 0x3c00 };

typedef int allreduce(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);

static double time_a_sum(allreduce *function, const uint16_t *parts, uint16_t *sums)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++)
        function(parts, sums, COUNT, MPIX_C_FLOAT16, MPI_SUM, MPI_COMM_WORLD);
    return (MPI_Wtime() - start) / CALLS;
}

int main(void)
{
    static uint16_t parts[COUNT], ours[COUNT], theirs[COUNT];
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_processor_name"), &library);
    const void *const symbol =
        dlsym(dlopen(library.dli_fname, RTLD_NOLOAD | RTLD_LAZY), "PMPI_Allreduce");
    allreduce *host;
    memcpy((void *)&host, (const void *)&symbol, sizeof symbol);

    for (int i = 0; i < COUNT; i++)
        parts[i] = (uint16_t)(ONE + (i + 37 * rank) % 3001);
    double times[SAMPLES], ratios[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        times[i] = time_a_sum(MPI_Allreduce, parts, ours);
        ratios[i] = time_a_sum(host, parts, theirs) / times[i];
    }
    if (rank == 0)
        printf("%.0f us, %.2f times as fast as the host, with %s bits\n",
               1e6 * median(times, SAMPLES), median(ratios, SAMPLES),
               memcmp(ours, theirs, sizeof ours) ? "other" : "the same");
    return MPI_Finalize();
}

#else

int main(void)
{
    fputs("this MPI has no MPIX_C_FLOAT16\n", stderr);
    return EXIT_FAILURE;
}

#endif
