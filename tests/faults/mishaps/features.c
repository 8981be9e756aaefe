/* Other parts of MPI, and hosts with more to them. */
#include "mishaps.h"

#include <dlfcn.h>
#include <sys/mman.h>

void tours(void)
{
    tour(WORLD, SHORT);
    tour(WORLD, MEDIUM);
    tour(WORLD, LONG / size);
}

/* The ranks' numbers are interleaved, so that the host's collective I/O has to exchange them. */
void writes_a_file(void)
{
    static int mine[MEDIUM], all[MEDIUM];
    MPI_File file;
    MPI_Datatype spaced;
    for (int i = 0; i < MEDIUM; i++)
        mine[i] = i * size + rank;
    MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, arguments[0], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, spaced, "native",
                      MPI_INFO_NULL);
    MPI_File_write_all(file, mine, MEDIUM, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    tour(WORLD, MEDIUM);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
#ifdef OPEN_MPI /* whose ROMIO has no nonblocking form */
    MPI_File_read_all(file, all, MEDIUM, MPI_INT, MPI_STATUS_IGNORE);
#else
    MPI_Request request;
    MPI_File_iread_all(file, all, MEDIUM, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
    for (int i = 0; i < MEDIUM; i++)
        CHECK(all[i] == i, "the file has %d for %d", all[i], i);
    MPI_File_close(&file);
    MPI_Type_free(&spaced);
}

static int sums[2][LONG];
static MPI_Request prepared[2];

/* Neighbours start in opposite orders, and one of them waits before a blocking call. */
static int start_prepared(MPI_Comm comm, int key, void *attribute, void *extra)
{
    (void)comm, (void)key, (void)attribute, (void)extra;
    for (int way = 0; way < 4; way++) {
        sums[0][0] = sums[1][0] = rank + 1;
        MPI_Start(&prepared[rank % 2]);
        MPI_Start(&prepared[1 - rank % 2]);
        if (rank % 2)
            MPI_Barrier(WORLD);
        for (int i = 0, done = 0, which[2]; i < 2; i += done, done = 0)
            if (way == 0)
                done = !MPI_Wait(&prepared[i], MPI_STATUS_IGNORE);
            else if (way == 1)
                done = !MPI_Waitany(2, prepared, which, MPI_STATUS_IGNORE);
            else if (way == 2)
                MPI_Waitsome(2, prepared, &done, which, MPI_STATUSES_IGNORE);
            else
                MPI_Test(&prepared[i], &done, MPI_STATUS_IGNORE);
        if (rank % 2 == 0)
            MPI_Barrier(WORLD);
        check_sum(WORLD, sums[0][0]);
        check_sum(WORLD, sums[1][0]);
    }
    MPI_Request_free(&prepared[0]);
    MPI_Request_free(&prepared[1]);
    return MPI_SUCCESS;
}

void starts_inside_finalize(void)
{
    int key;
    for (int i = 0; i < 2; i++) {
        PERSISTENT_CALL(Allreduce)
        (MPI_IN_PLACE, sums[i], i ? LONG : 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &prepared[i]);
    }
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, start_prepared, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}
