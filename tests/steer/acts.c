/* acts NAME...: programs for settings to steer, and programs with a mistake for Tutti to find. */
#include "support/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ODD_ONE = 2, ROOM = 4096 };
static int in[ROOM], out[ROOM];
static bool odd;

static void broadcast(int count, MPI_Comm comm)
{
    out[count - 1] = rank ? 0 : count;
    MPI_Bcast(out, count, MPI_INT, 0, comm);
    CHECK(out[count - 1] == count, "a broadcast of %d went wrong", count);
}

/* Three broadcasts of 4 bytes and three of 4k, so that the shortcut and scripts are met. */
static void sizes(void)
{
    for (int i = 0; i < 6; i++)
        broadcast(i % 2 ? 1024 : 1, WORLD);
    MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_INT, WORLD);
    MPI_Gather(in, 1, MPI_INT, out, 1, MPI_INT, 0, WORLD);
}

static int hint(MPI_Comm comm, const char *key, const char *value, MPI_Comm *copy)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    const int code =
        copy ? MPI_Comm_dup_with_info(comm, info, copy) : MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    return code;
}

/* Per rank: 4 broadcasts by chain, 3 by the host, and 2 as without hints. */
static void hints(void)
{
    MPI_Comm comm, copy;
    hint(WORLD, "tutti_bcast", "chain:fanout=2", &comm);
    for (int i = 0; i < 4; i++)
        broadcast(1, comm);
    hint(comm, "tutti_bcast", "host", NULL);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(hint(comm, "tutti_bcast", odd ? "chian" : "chain", NULL), "a typo passed");
    CHECK(hint(comm, "tutti_bcast", odd ? "linear" : "chain", NULL), "unequal keys passed");
    for (int i = 0; i < 3; i++)
        broadcast(1, comm);
    MPI_Comm_dup(comm, &copy);
    broadcast(1, copy);
    hint(comm, "tutti_bcast", "default", NULL);
    broadcast(1, comm);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
}

static void late(void)
{
    for (int i = 0; i < 5; i++) {
        usleep(odd ? 100000 : 0);
        MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

static void root(void)
{
    for (int i = 0; i < 11; i++)
        MPI_Barrier(WORLD);
    MPI_Bcast(out, 1, MPI_INT, odd, WORLD);
}

static void function(void)
{
    odd ? MPI_Barrier(WORLD) : MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD);
}

static void operation(void)
{
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(WORLD, 0, in, in, 0, in, in, MPI_INFO_NULL, 0, &ring);
    MPI_Comm_set_name(ring, "solver %s");
    MPI_Request request;
    MPI_Iallreduce(in, out, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void bytes(void)
{
    MPI_Bcast(out, 4, odd ? MPI_DOUBLE : MPI_INT, 0, WORLD);
}

static void pair(void)
{
    int sent[MAX_RANKS], due[MAX_RANKS], starts[MAX_RANKS];
    for (int i = 0; i < size; i++) {
        sent[i] = 1 + (odd && i == 1);
        due[i] = 1;
        starts[i] = 2 * i;
    }
    MPI_Alltoallv(in, sent, starts, MPI_INT, out, due, starts, MPI_INT, WORLD);
}

static void skip(void)
{
    if (!odd)
        MPI_Barrier(WORLD);
}

/* Far longer than any test waits. */
static void absent(void)
{
    MPI_Comm backwards;
    MPI_Comm_split(WORLD, 0, -rank, &backwards);
    if (odd)
        sleep(1000);
    MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, backwards);
}

static void slow(void)
{
    sleep(odd ? 3 : 0);
    MPI_Barrier(WORLD);
}

static void never_started(void)
{
    MPI_Request request;
    PERSISTENT_CALL(Barrier)(WORLD, MPI_INFO_NULL, &request);
    for (int start = 0; start < 3 - odd; start++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
#define ACT(name)   \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } acts[] = {ACT(sizes), ACT(hints), ACT(late), ACT(root),   ACT(function), ACT(operation),
                ACT(bytes), ACT(pair),  ACT(skip), ACT(absent), ACT(slow),     ACT(never_started)};
    MPI_Init(&argc, &argv);
    join_job();
    odd = rank == ODD_ONE;
    for (int i = 1; i < argc; i++) {
        int a = 0;
        while (a < COUNT(acts) && strcmp(argv[i], acts[a].name) != 0)
            a++;
        CHECK(a < COUNT(acts), "there is no act %s", argv[i]);
        doing("%s", argv[i]);
        acts[a].play();
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
