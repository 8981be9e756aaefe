#include "mpi/watch/progress_query.h"

#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"
#include "shm/team.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define TABLE_BYTES (2 * sizeof(uint32_t) * MOST_TIMED_CONTEXTS)

/* A question lists ranks of one node. The answer is the same message, filled in. */
typedef struct {
    bool is_answer;
    int asker;
    uint32_t serial, call;
    size_t count;
    struct {
        size_t place; /* in the asker's list */
        attendance rank;
    } entries[LARGEST_TEAM];
} query_message;

typedef struct delivery {
    MPI_Request request;
    LIST_ENTRY(delivery) link;
    _Alignas(query_message) char contents[];
} delivery;

static MPI_Comm post;
static pool_ref *tables; /* by world rank; 0 if it is not in shared memory */
static _Atomic uint32_t *own_table;
static query_message inbox;
static MPI_Request receiving;
static LIST_HEAD(, delivery) on_their_way;
static void (*hear_question)(int counter, uint32_t call);
static attendance *asked_ranks;
static uint32_t serial;

static void await_query(void)
{
    PMPI_Irecv(&inbox, sizeof inbox, MPI_BYTE, MPI_ANY_SOURCE, 0, post, &receiving);
}

void progress_query_start(void (*asked)(int counter, uint32_t call))
{
    hear_question = asked;
    const pool_ref mine =
        job.node.pool ? pool_allocate(job.node.pool, TABLE_BYTES, WITHIN_SHARE) : 0;
    own_table = mine ? memset(pool_address(job.node.pool, mine), 0, TABLE_BYTES)
                     : job_allocate(1, TABLE_BYTES);
    tables = job_allocate((size_t)job.ranks, sizeof *tables);
    host.MPI_Comm_dup(job.world, &post);
    host.MPI_Allgather(&mine, sizeof mine, MPI_BYTE, tables, sizeof mine, MPI_BYTE, post);
    await_query();
}

void progress_query_stop(void)
{
    PMPI_Cancel(&receiving);
    host.MPI_Wait(&receiving, MPI_STATUS_IGNORE);
    for (delivery *p = LIST_FIRST(&on_their_way); p; p = LIST_NEXT(p, link))
        host.MPI_Request_free(&p->request); /* the host may yet read the contents */
    PMPI_Comm_free(&post);
    if (!tables[job.rank])
        free((void *)own_table);
    free(tables);
}

_Atomic uint32_t *progress_query_counters(void)
{
    return own_table;
}

static void look_up(attendance *a)
{
    const bool shared =
        tables[a->world_rank] && job.homes[a->world_rank].node == job.homes[job.rank].node;
    const _Atomic uint32_t *const table = a->world_rank == job.rank ? own_table
                                          : shared
                                              ? pool_address(job.node.pool, tables[a->world_rank])
                                              : NULL;
    if ((a->known = table))
        a->calls = table[a->counter];
}

static void send_query(const query_message *m, int rank)
{
    const size_t bytes = offsetof(query_message, entries) + m->count * sizeof *m->entries;
    delivery *const p = malloc(sizeof *p + bytes);
    if (!p || PMPI_Isend(memcpy(p->contents, m, bytes), (int)bytes, MPI_BYTE, rank, 0, post,
                         &p->request) != MPI_SUCCESS) {
        free(p); /* those ranks stay unknown */
        return;
    }
    LIST_INSERT_HEAD(&on_their_way, p, link);
}

static int node_at(size_t place)
{
    return job.homes[asked_ranks[place].world_rank].node;
}

static int compare_nodes(const void *left, const void *right)
{
    return node_at(*(const size_t *)left) - node_at(*(const size_t *)right);
}

void progress_query_ask(attendance *list, size_t count, uint32_t call)
{
    static query_message question;
    size_t *const order = job_allocate(count, sizeof *order);
    asked_ranks = list;
    serial++;
    for (size_t i = 0; i < count; i++)
        look_up(&list[order[i] = i]);
    qsort(order, count, sizeof *order, compare_nodes);
    question.asker = job.rank;
    question.serial = serial;
    question.call = call;
    for (size_t first = 0; first < count; first += question.count) {
        size_t n = 0;
        for (; first + n < count && n < LARGEST_TEAM &&
               node_at(order[first + n]) == node_at(order[first]);
             n++) {
            question.entries[n].place = order[first + n];
            question.entries[n].rank = list[order[first + n]];
        }
        question.count = n;
        for (size_t i = 0; i < n; i++)
            if (question.entries[i].rank.world_rank != job.rank)
                send_query(&question, question.entries[i].rank.world_rank);
    }
    free(order);
}

static void read_query(query_message *m)
{
    if (m->is_answer) {
        for (size_t i = 0; m->serial == serial && i < m->count; i++)
            if (m->entries[i].rank.known)
                asked_ranks[m->entries[i].place] = m->entries[i].rank;
        return;
    }
    for (size_t i = 0; i < m->count; i++) {
        look_up(&m->entries[i].rank);
        if (m->entries[i].rank.world_rank == job.rank)
            hear_question(m->entries[i].rank.counter, m->call);
    }
    m->is_answer = true;
    send_query(m, m->asker);
}

static bool has_ended(MPI_Request *request)
{
    int count, which;
    MPI_Status ignored;
    progress_test_some(1, request, &count, &which, &ignored);
    return count == 1;
}

void progress_query_advance(void)
{
    while (has_ended(&receiving)) {
        read_query(&inbox);
        await_query();
    }
    for (delivery *p = LIST_FIRST(&on_their_way), *next; p; p = next) {
        next = LIST_NEXT(p, link);
        if (has_ended(&p->request)) {
            LIST_REMOVE(p, link);
            free(p);
        }
    }
}
