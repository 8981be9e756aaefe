/* What real programs do although MPI forbids it, since the hosts let it pass. With an argument,
 * the ranks disagree on a size beyond repair. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 16, NAME = 256, ROOMY = 1 << 16 };
static int rank, size;

static void check(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "rank %d: wrong %s\n", rank, what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void bcast_into_more_room(void)
{
    static char text[ROOMY];
    static const int sent[] = {6, 100, 5000, 40000}, rooms[] = {NAME, 4096, 8192, ROOMY};
    for (int i = 0; i < 4; i++)
        for (int k = i; k < 4; k++) {
            const int root = (i + k) % size;
            memset(text, rank == root ? 'a' + i : '.', sizeof text);
            MPI_Bcast(text, rank == root ? sent[i] : rooms[k], MPI_CHAR, root, MPI_COMM_WORLD);
            for (int at = 0; rank != root && at < ROOMY; at++)
                check(text[at] == (at < sent[i] ? 'a' + i : '.'), "bcast");
        }
}

static const char *name_of(int who)
{
    static char name[NAME];
    snprintf(name, sizeof name, "%0*d", 1 + 13 * (who & 15), who);
    return name;
}

static void gather_names(void)
{
    char mine[NAME], all[MOST_RANKS][NAME];
    const int length = snprintf(mine, sizeof mine, "%s", name_of(rank));
    for (int everywhere = 0; everywhere < 2; everywhere++) {
        memset(all, 0, sizeof all);
        if (everywhere)
            MPI_Allgather(mine, length, MPI_CHAR, all, NAME, MPI_CHAR, MPI_COMM_WORLD);
        else
            MPI_Gather(mine, length, MPI_CHAR, all, NAME, MPI_CHAR, size - 1, MPI_COMM_WORLD);
        for (int who = 0; (everywhere || rank == size - 1) && who < size; who++)
            check(!strcmp(all[who], name_of(who)), everywhere ? "allgather" : "gather");
    }
}

static void scatter_into_more_room(void)
{
    int all[MOST_RANKS], mine[2] = {-1, -1};
    for (int who = 0; who < size; who++)
        all[who] = who;
    MPI_Scatter(all, 1, MPI_INT, mine, 2, MPI_INT, 0, MPI_COMM_WORLD);
    check(mine[0] == rank && mine[1] == -1, "scatter");
}

typedef struct {
    double sum, most, least;
} summary;

static void merge(void *in, void *inout, int *bytes, MPI_Datatype *type)
{
    (void)type;
    const summary *a = in;
    summary *b = inout;
    for (size_t i = 0; i < *bytes / sizeof *a; i++)
        b[i] = (summary){a[i].sum + b[i].sum, a[i].most > b[i].most ? a[i].most : b[i].most,
                         a[i].least < b[i].least ? a[i].least : b[i].least};
}

static void reduce_structures_as_bytes(void)
{
    static summary mine[9000], all[9000];
    MPI_Op op;
    MPI_Op_create(merge, 1, &op);
    for (int n = 300; n <= 9000; n *= 30) {
        for (int i = 0; i < n; i++)
            mine[i] = (summary){i, rank, rank};
        MPI_Allreduce(mine, all, n * (int)sizeof *mine, MPI_BYTE, op, MPI_COMM_WORLD);
        for (int i = 0; i < n; i++)
            check(all[i].sum == i * size && all[i].most == size - 1 && !all[i].least, "summary");
    }
    MPI_Op_free(&op);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 1) {
        static double in[ROOMY], out[ROOMY];
        MPI_Allreduce(in, out, rank ? 1 : ROOMY, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    bcast_into_more_room();
    gather_names();
    if (size <= 8)
        scatter_into_more_room();
    reduce_structures_as_bytes();
    return MPI_Finalize();
}
