#include "mpi/comm/query.h"

#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"

#include <stdlib.h>

enum { STALLS_BETWEEN_PROBES = 64 };

typedef struct rest {
    struct rest *next;
    size_t offset, bytes;
    char data[];
} rest;

static int tag_at(const size_query *q, int rank)
{
    return q->peers[rank].tag + q->first_offset + (int)(*q->calls % 2);
}

/* The receiver has it before this rank's call ends, so nobody need wait for it. */
static int tell(size_query *q, int rank)
{
    MPI_Request request;
    const int code = PMPI_Isend(&q->mine, 1, MPI_UINT64_T, q->peers[rank].world_rank,
                                tag_at(q, rank), job.world, &request);
    return code ? code : host.MPI_Request_free(&request);
}

static bool has_ended(MPI_Request *request, MPI_Status *result)
{
    int ended, which;
    progress_test_some(1, request, &ended, &which, result);
    return ended;
}

void query_expect(size_query *q, int rank, size_t bytes, buffer places, size_t room)
{
    ++*q->calls;
    q->places = places;
    q->room = room;
    q->rank = rank;
    q->mine = bytes;
    q->listens = true;
    q->stalls = 0;
}

static void save_rest(size_query *q, int rank, size_t used)
{
    if (used >= q->room)
        return;
    rest *const r = malloc(sizeof *r + q->room - used);
    q->has_lost_rest |= !r;
    if (!r)
        return;
    *r = (rest){q->rests, (size_t)rank * q->room + used, q->room - used};
    buffer_read(&q->places, r->offset, r->bytes, r->data);
    q->rests = r;
}

/* A probe, since MPICH 5 may never match a receive from any source with what has come before it. */
void query_listen(size_query *q)
{
    MPI_Status asked;
    uint64_t theirs;
    if (!q->listens || ++q->stalls % STALLS_BETWEEN_PROBES ||
        !progress_probe(tag_at(q, q->rank), &asked))
        return;
    PMPI_Recv(&theirs, 1, MPI_UINT64_T, asked.MPI_SOURCE, asked.MPI_TAG, job.world, &asked);
    for (int rank = 0; rank < q->ranks; rank++)
        if (q->peers[rank].world_rank == asked.MPI_SOURCE) {
            save_rest(q, rank, theirs);
            tell(q, rank);
        }
}

/* The question of another rank that asks is its answer too. */
status query_ask(size_query *q, int rank, size_t bytes)
{
    query_expect(q, rank, bytes, packed_buffer(NULL), 0);
    q->listens = false;
    q->answered = 0;
    q->sizes = malloc((size_t)q->ranks * sizeof *q->sizes);
    q->answers = malloc((size_t)q->ranks * sizeof(MPI_Request));
    if (!q->sizes || !q->answers)
        return STATUS_NO_MEMORY;
    int code = MPI_SUCCESS;
    for (int other = 0; !code && other < q->ranks; other++)
        if (!(code = PMPI_Irecv(&q->sizes[other], 1, MPI_UINT64_T, q->peers[other].world_rank,
                                tag_at(q, rank), job.world, &q->answers[other])))
            code = tell(q, other);
    if (code)
        q->sizes = NULL; /* the host may yet write there */
    return code ? status_of_code(code) : query_advance(q);
}

status query_advance(size_query *q)
{
    for (MPI_Status result; q->answered < q->ranks; q->answered++)
        if (!has_ended(&q->answers[q->answered], &result))
            return STATUS_PENDING;
    return STATUS_DONE;
}

status query_end(size_query *q, status outcome)
{
    for (rest *r; (r = q->rests); free(r)) {
        buffer_write(&q->places, r->offset, r->bytes, r->data);
        q->rests = r->next;
    }
    if (q->answers || q->sizes) {
        free(q->sizes);
        free((void *)q->answers);
        q->sizes = NULL;
        q->answers = NULL;
    }
    outcome = q->has_lost_rest ? STATUS_NO_MEMORY : outcome;
    q->listens = q->has_lost_rest = false;
    return outcome;
}
