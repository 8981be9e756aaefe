/* What Tutti adds outside its collectives. Run it under `tutti run`: it prints the time of
 * MPI_Init, and of a communicator's whole life with and without Tutti, taken in turns. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SAMPLES = 101, LIVES = 50 };

typedef struct {
    int (*dup)(MPI_Comm, MPI_Comm *);
    int (*split)(MPI_Comm, int, int, MPI_Comm *);
    int (*allreduce)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
} functions;

typedef enum { DUPLICATE, SPLIT } birth;

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

/* A lookup in the host's own library passes over whatever is preloaded. */
static void find_in_host(const char *name, void *function)
{
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_processor_name"), &library);
    const void *const symbol = dlsym(dlopen(library.dli_fname, RTLD_NOLOAD | RTLD_LAZY), name);
    memcpy(function, &symbol, sizeof symbol);
}

static double time_a_life(const functions *f, birth how)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = microseconds();
    for (int life = 0; life < LIVES; life++) {
        MPI_Comm comm;
        double one = 1, sum;
        if (how == DUPLICATE)
            f->dup(MPI_COMM_WORLD, &comm);
        else
            f->split(MPI_COMM_WORLD, 0, 0, &comm);
        f->allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
        MPI_Comm_free(&comm);
    }
    return (microseconds() - start) / LIVES;
}

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values)
{
    qsort(values, SAMPLES, sizeof *values, compare);
    return values[SAMPLES / 2];
}

int main(void)
{
    const double start = microseconds();
    MPI_Init(NULL, NULL);
    const double init = microseconds() - start;
    const functions tutti = {MPI_Comm_dup, MPI_Comm_split, MPI_Allreduce};
    functions host;
    find_in_host("PMPI_Comm_dup", &host.dup);
    find_in_host("PMPI_Comm_split", &host.split);
    find_in_host("PMPI_Allreduce", &host.allreduce);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        printf("MPI_Init: %.1f ms\n", init / 1000);
    for (birth how = DUPLICATE; how <= SPLIT; how++) {
        double theirs[SAMPLES], ratios[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) {
            theirs[i] = time_a_life(&host, how);
            ratios[i] = time_a_life(&tutti, how) / theirs[i];
        }
        if (rank == 0)
            printf("%s, allreduce and free: %.2f times the host's %.1f us\n",
                   how == DUPLICATE ? "dup" : "split", median(ratios), median(theirs));
    }
    return MPI_Finalize();
}
