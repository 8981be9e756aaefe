/* gpu_calls DRIVER INTS ROUNDS [managed|pool]: collectives with blocks of so many ints on a GPU.
 * The driver is a stand-in, or libcuda.so.1 itself. It is started after MPI_Init. */
#include "support/job.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { BLANK = -1 };

static void *driver;
static const char *kind = "";
static int n;

#define CU(name, ...) CHECK(!((int (*)())dlsym(driver, #name))(__VA_ARGS__), #name " failed")

typedef struct {
    int *there, *here; /* the same in ordinary memory */
    size_t ints;
} vector;

static vector make(bool on_gpu, size_t ints)
{
    vector v = {.here = calloc(ints, sizeof(int)), .ints = ints};
    if (!on_gpu)
        v.there = v.here;
    else if (!strcmp(kind, "managed"))
        CU(cuMemAllocManaged, &v.there, ints * sizeof(int), 1);
    else if (!strcmp(kind, "pool"))
        CU(cuMemAllocAsync, &v.there, ints * sizeof(int), NULL);
    else
        CU(cuMemAlloc_v2, &v.there, ints * sizeof(int));
    return v;
}

static int value(int who, size_t i)
{
    return who * 1000003 + (int)(i % 999983);
}

static void set(const vector *v, int who)
{
    for (size_t i = 0; i < v->ints; i++)
        v->here[i] = who == BLANK ? BLANK : value(who, i);
    if (v->there != v->here)
        CU(cuMemcpy, v->there, v->here, v->ints * sizeof(int));
}

/* `expected` is an expression of i. */
#define EXPECT(what, v, count, expected)                                                  \
    do {                                                                                  \
        if ((v)->there != (v)->here)                                                      \
            CU(cuMemcpy, (v)->here, (v)->there, (v)->ints * sizeof(int));                 \
        for (int i = 0; i < (count); i++)                                                 \
            CHECK((v)->here[i] == (expected), "%s: int %d is %d", what, i, (v)->here[i]); \
    } while (0)

static int sum_of(int ranks, int i)
{
    return ranks * (ranks - 1) / 2 * 1000003 + ranks * value(0, i);
}

static void sums(const vector *in, const vector *out)
{
    MPI_Request request;
    MPI_Allreduce(in->there, out->there, n, MPI_INT, MPI_SUM, WORLD);
    EXPECT("allreduce", out, n, sum_of(size, i));
    set(out, rank);
    MPI_Iallreduce(MPI_IN_PLACE, out->there, n, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT("iallreduce", out, n + 1, i < n ? sum_of(size, i) : value(rank, i));
    MPI_Scan(in->there, out->there, n, MPI_INT, MPI_SUM, WORLD);
    EXPECT("scan", out, n, sum_of(rank + 1, i));
}

static void moves(const vector *in, const vector *out)
{
    int counts[MAX_RANKS], places[MAX_RANKS];
    MPI_Request request;
    MPI_Alltoall(in->there, n, MPI_INT, out->there, n, MPI_INT, WORLD);
    EXPECT("alltoall", out, size * n, value(i / n, (size_t)rank * n + i % n));
    set(out, rank);
    MPI_Bcast(out->there, n, MPI_INT, size - 1, WORLD);
    EXPECT("bcast", out, n + 1, value(i < n ? size - 1 : rank, i));
    set(out, BLANK);
    MPI_Iallgather(in->there, n, MPI_INT, out->there, n, MPI_INT, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT("iallgather", out, size * n, value(i / n, i % n));
    for (int who = 0; who < size; who++) {
        counts[who] = n - 1;
        places[who] = (size - 1 - who) * n;
    }
    set(out, BLANK);
    MPI_Gatherv(in->there, n - 1, MPI_INT, out->there, counts, places, MPI_INT, 0, WORLD);
    EXPECT("gatherv", out, size * n,
           rank || i % n == n - 1 ? BLANK : value(size - 1 - i / n, i % n));
}

/* Ten ints, of which the first receiver has room for more than is sent. */
static void with_gaps(const vector *in, const vector *out)
{
    MPI_Datatype pairs;
    MPI_Type_vector(5, 2, 3, MPI_INT, &pairs);
    MPI_Type_commit(&pairs);
    set(out, BLANK);
    MPI_Allgather(in->there, 10, MPI_INT, out->there, 1, pairs, WORLD);
    EXPECT("allgather", out, 14 * size,
           i % 14 % 3 == 2 ? BLANK : value(i / 14, i % 14 - i % 14 / 3));
    set(out, BLANK);
    MPI_Scatter(in->there, 1, pairs, out->there, rank == 1 ? 12 : 10, MPI_INT, 0, WORLD);
    EXPECT("scatter", out, 12, i < 10 ? value(0, 14 * rank + i + i / 2) : BLANK);
    MPI_Type_free(&pairs);
}

/* A stand-in tells how long its copies are. One buffer is both read and written here. */
static void in_a_pipeline(const vector *v)
{
    size_t *const longest = dlsym(driver, "longest_copy");
    set(v, rank);
    if (longest)
        *longest = 0;
    MPI_Allreduce(MPI_IN_PLACE, v->there, n, MPI_INT, MPI_SUM, WORLD);
    EXPECT("allreduce in place", v, n + 1, i < n ? sum_of(size, i) : value(rank, i));
    set(v, rank);
    MPI_Alltoall(MPI_IN_PLACE, n, MPI_INT, v->there, n, MPI_INT, WORLD);
    EXPECT("alltoall in place", v, size * n, value(i / n, (size_t)rank * n + i % n));
    CHECK(!longest || *longest <= MiB, "a copy had %zu bytes", *longest);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    CHECK(argc >= 4 && (driver = dlopen(argv[1], RTLD_NOW)), "no driver");
    n = (int)strtol(argv[2], NULL, 10);
    kind = argc > 4 ? argv[4] : "";
    CU(cuInit, 0);
    if (dlsym(driver, "cuDevicePrimaryCtxRetain")) {
        void *context;
        CU(cuDevicePrimaryCtxRetain, &context, 0);
        CU(cuCtxSetCurrent, context);
    }
    /* All buffers on the GPU, only the inputs, only the outputs, and those of every other rank. */
    for (int mix = 0; mix < 4; mix++) {
        const vector in = make(mix < 3 ? mix != 2 : rank % 2, (size_t)size * n + 1);
        const vector out = make(mix < 3 ? mix != 1 : rank % 2, (size_t)size * n + 1);
        set(&in, rank);
        for (long round = strtol(argv[3], NULL, 10); round > 0; round--) {
            sums(&in, &out);
            moves(&in, &out);
            with_gaps(&in, &out);
            in_a_pipeline(&out);
        }
        free(in.here);
        free(out.here);
    }
    return MPI_Finalize();
}
