#include "bench/ranks/workload.h"

#include <limits.h>
#include <stdlib.h>

enum { RANK_STEP = 1000003, UNTOUCHED = -1 };

/* MPI_SUM is defined on predefined types alone. */
static void strided_sum(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)type;
    for (size_t i = 0; i < (size_t)*count; i++)
        ((double *)in_out)[2 * i] += ((const double *)in)[2 * i];
}

static double *new_buffer(const workload *w, size_t count)
{
    const size_t bytes = larger(count, 1) * sizeof(double);
    double *buffer = NULL;
    if (w->alloc_mem)
        MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &buffer);
    else
        buffer = malloc(bytes); /* as programs have them: a page's boundary would flatter copies */
    for (size_t i = 0; buffer && i < count; i++)
        buffer[i] = UNTOUCHED;
    return buffer;
}

static void free_buffer(const workload *w, double *buffer)
{
    if (buffer && w->alloc_mem)
        MPI_Free_mem(buffer);
    else
        free(buffer);
}

static int degree_among(int ranks)
{
    return (int)smaller((size_t)ranks - 1, MOST_NEIGHBORS);
}

/* By turns above and below, so edge i of one end is edge i ^ 1 of the other. Where the two ways
 * meet, there is one edge. */
static int neighbor_at(int rank, int ranks, int edge)
{
    return (rank + (edge % 2 ? ranks - edge / 2 - 1 : edge / 2 + 1)) % ranks;
}

MPI_Comm ring_of_neighbors(MPI_Comm comm)
{
    int rank, ranks, neighbors[MOST_NEIGHBORS] = {0};
    const int weights[MOST_NEIGHBORS] = {0};
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    const int degree = degree_among(ranks);
    for (int edge = 0; edge < degree; edge++)
        neighbors[edge] = neighbor_at(rank, ranks, edge);
    MPI_Dist_graph_create_adjacent(comm, degree, neighbors, weights, degree, neighbors, weights,
                                   MPI_INFO_NULL, false, &comm);
    return comm;
}

static void describe_blocks(workload *w)
{
    arguments *a = &w->arguments;
    if (w->stride > 1) {
        MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &a->type);
        MPI_Type_commit(&a->type);
        MPI_Op_create(strided_sum, true, &a->sum);
    }
    int *counts = w->tables, *starts = counts + w->ranks, *byte_starts = starts + w->ranks;
    for (int r = 0; r < w->ranks; r++) {
        const size_t start = (size_t)r * (size_t)a->count;
        counts[r] = a->count;
        starts[r] = (int)smaller(start, INT_MAX);
        byte_starts[r] = (int)smaller(start * w->stride * sizeof(double), INT_MAX);
        w->types[r] = a->type;
    }
    for (int edge = 0; is_neighborhood(w->collective) && edge < w->blocks; edge++)
        w->addresses[edge] =
            (MPI_Aint)((size_t)edge * (size_t)a->count * w->stride * sizeof(double));
    a->addresses = w->addresses;
    a->send = w->send;
    a->receive = w->receive;
    a->counts = counts;
    a->starts = starts;
    a->byte_starts = byte_starts;
    a->types = w->types;
}

bool workload_create(workload *w, const cell *of, const bench_method *method, MPI_Comm comm,
                     size_t most_bytes)
{
    const size_t count = of->bytes / sizeof(double);
    *w = (workload){
        .arguments = {.count = (int)count, .type = MPI_DOUBLE, .sum = MPI_SUM, .comm = comm},
        .collective = of->collective,
        .ring = is_neighborhood(of->collective) ? ring_of_neighbors(comm) : MPI_COMM_NULL,
        .stride = method->strided ? 2 : 1,
        .alloc_mem = method->alloc_mem};
    MPI_Comm_rank(comm, &w->arguments.rank);
    MPI_Comm_size(comm, &w->ranks);
    w->blocks = w->ranks;
    if (w->ring != MPI_COMM_NULL) {
        w->arguments.comm = w->ring;
        w->blocks = degree_among(w->ranks);
    }
    const size_t ranks = (size_t)w->ranks, element = w->stride * sizeof(double);
    w->send_count = count * (traits_of(of->collective)->personal ? (size_t)w->blocks : 1);
    w->receive_count = count * (traits_of(of->collective)->collects ? (size_t)w->blocks : 1);
    const size_t reach = larger(w->send_count, w->receive_count);
    if (reach * (of->collective == ALLTOALLW ? element : 1) > INT_MAX ||
        (w->send_count + w->receive_count) * element > most_bytes)
        return false;

    w->send = new_buffer(w, w->send_count * w->stride);
    w->receive = new_buffer(w, w->receive_count * w->stride);
    w->tables = calloc(3 * ranks, sizeof *w->tables);
    w->types = calloc(ranks, sizeof(MPI_Datatype));
    if (!w->send || !w->receive || !w->tables || !w->types)
        return false;
    describe_blocks(w);
    return true;
}

void workload_free(workload *w)
{
    if (w->arguments.type != MPI_DOUBLE) {
        MPI_Type_free(&w->arguments.type);
        MPI_Op_free(&w->arguments.sum);
    }
    if (w->ring != MPI_COMM_NULL)
        MPI_Comm_free(&w->ring);
    free_buffer(w, w->send);
    free_buffer(w, w->receive);
    free(w->tables);
    free(w->types);
}

/* Element i of a rank's send buffer is this plus i. Sums of such whole numbers are exact. */
static double first_value(int rank, int salt)
{
    return (double)RANK_STEP * rank + salt;
}

void workload_fill(workload *w, int salt)
{
    const arguments *a = &w->arguments;
    if (traits_of(w->collective)->direction == ROOT_TO_ALL && a->rank != a->root)
        return;
    const double first = first_value(a->rank, salt);
    for (size_t i = 0; i < w->send_count; i++)
        w->send[i * w->stride] = first + (double)i;
}

/* Which of its sender's blocks this rank receives as that one. */
static int block_sent(const workload *w, int block)
{
    if (!is_neighborhood(w->collective))
        return w->arguments.rank;
    return (block ^ 1) < w->blocks ? block ^ 1 : block;
}

/* Whether a received block is the sum of what ranks `from` to `to` - 1 sent to this one. */
static bool holds_sum(const workload *w, int block, int from, int to, int salt)
{
    const size_t count = (size_t)w->arguments.count;
    const double *received = w->receive + (size_t)block * count * w->stride;
    const double terms = to - from;
    double first = terms * (first_value(from, salt) + first_value(to - 1, salt)) / 2;
    if (traits_of(w->collective)->personal)
        first += terms * (double)count * block_sent(w, block);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += received[i * w->stride] != first + terms * (double)i;
    for (size_t i = 0; w->stride > 1 && i < count; i++)
        wrong += received[i * w->stride + 1] != UNTOUCHED;
    return !wrong;
}

bool workload_is_right(const workload *w, int salt)
{
    const int rank = w->arguments.rank, root = w->arguments.root;
    const coll_traits *const c = traits_of(w->collective);
    if (c->direction == ROOT_TO_ALL)
        return (w->collective == BCAST && rank == root) || holds_sum(w, 0, root, root + 1, salt);
    if (c->direction == ALL_TO_ROOT && rank != root)
        return true;
    for (int i = 0; c->collects && i < w->blocks; i++) {
        const int sender = c->by_edge ? neighbor_at(rank, w->ranks, i) : i;
        if (!holds_sum(w, i, sender, sender + 1, salt))
            return false;
    }
    const int terms = is_prefix_sum(w->collective) ? rank + (c->direction == UP_TO_SELF) : w->ranks;
    return !c->reduces || !terms || holds_sum(w, 0, 0, terms, salt);
}
