/* What Tutti adds outside its collectives. Run it under `tutti run`: it prints the time of
 * MPI_Init, of a communicator's whole life with and without Tutti, and of a ping-pong with and
 * without pending collectives, taken in turns. */
#include "median.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SAMPLES = 101, LIVES = 50, TRIPS = 2000, PENDING = 100 };

typedef struct {
    int (*dup)(MPI_Comm, MPI_Comm *);
    int (*split)(MPI_Comm, int, int, MPI_Comm *);
    int (*allreduce)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
    int (*send)(const void *, int, MPI_Datatype, int, int, MPI_Comm);
    int (*receive)(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *);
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

static double time_a_trip(const functions *f, int rank)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = microseconds();
    for (int half = 0; rank < 2 && half < 2 * TRIPS; half++)
        if (half % 2 == rank)
            f->send(&half, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        else
            f->receive(&half, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return (microseconds() - start) / TRIPS;
}

/* The first rank starts the barriers before the ping-pong, and the others after it. */
static void compare_trips(const functions *host, const functions *tutti, int rank, int barriers,
                          int communicators)
{
    MPI_Comm comms[PENDING] = {0};
    MPI_Request requests[PENDING];
    double theirs[SAMPLES], ratios[SAMPLES];
    for (int i = 0; i < communicators; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < SAMPLES; i++) {
        theirs[i] = time_a_trip(host, rank);
        for (int k = 0; rank == 0 && k < barriers; k++)
            MPI_Ibarrier(comms[k % communicators], &requests[k]);
        ratios[i] = time_a_trip(tutti, rank) / theirs[i];
        for (int k = 0; rank > 0 && k < barriers; k++)
            MPI_Ibarrier(comms[k % communicators], &requests[k]);
        for (int k = 0; k < barriers; k++)
            MPI_Wait(&requests[k], MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < communicators; i++)
        MPI_Comm_free(&comms[i]);
    if (rank == 0)
        printf("ping-pong with %d barriers pending on %d communicators: %.3f times the host's "
               "%.2f us with none\n",
               barriers, communicators, median(ratios, SAMPLES), median(theirs, SAMPLES));
}

int main(void)
{
    const double start = microseconds();
    MPI_Init(NULL, NULL);
    const double init = microseconds() - start;
    const functions tutti = {MPI_Comm_dup, MPI_Comm_split, MPI_Allreduce, MPI_Send, MPI_Recv};
    functions host;
    find_in_host("PMPI_Comm_dup", &host.dup);
    find_in_host("PMPI_Comm_split", &host.split);
    find_in_host("PMPI_Allreduce", &host.allreduce);
    find_in_host("PMPI_Send", &host.send);
    find_in_host("PMPI_Recv", &host.receive);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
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
                   how == DUPLICATE ? "dup" : "split", median(ratios, SAMPLES),
                   median(theirs, SAMPLES));
    }
    if (ranks > 1) {
        compare_trips(&host, &tutti, rank, 0, 1);
        compare_trips(&host, &tutti, rank, PENDING, 1);
        compare_trips(&host, &tutti, rank, PENDING, PENDING);
    }
    return MPI_Finalize();
}
