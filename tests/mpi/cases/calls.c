#include "cases/calls.h"

#include <stdlib.h>
#include <string.h>

static bool is_among(const test_call *c, unsigned set)
{
    return set >> c->which & 1;
}

static bool call_sends(const test_call *c)
{
    return c->which != BARRIER && (rank == c->root || !is_among(c, 1 << BCAST | SCATTERS));
}

bool call_receives(const test_call *c)
{
    if (c->which == BCAST)
        return rank != c->root;
    return c->which != BARRIER && (rank == c->root || !is_among(c, 1 << REDUCE | GATHERS));
}

static int blocks_sent(const test_call *c)
{
    return !call_sends(c) ? 0 : is_among(c, SCATTERS | ALLTOALLS | SHARED_OUT) ? size : 1;
}

static int blocks_received(const test_call *c)
{
    return !call_receives(c) ? 0 : is_among(c, GATHERS | ALLGATHERS | ALLTOALLS) ? size : 1;
}

static int extent_of(const test_call *c)
{
    return c->element == BYTES ? 1 : (int)sizeof(int) * (c->element == INTS ? 1 : 2);
}

test_call plain_call(collective which, form f, element_kind element, int n)
{
    test_call c = {.which = which, .form = f, .element = element, .comm = WORLD, .root = n % size};
    for (int who = 0; who < size; who++)
        c.sent[who] = c.room[who] = n;
    return c;
}

/* Where the call takes displacements, a gap follows each block. */
static void lay_out(const test_call *c, call_side *s, int blocks, int count, bool gaps)
{
    MPI_Datatype type = c->element == BYTES  ? MPI_CHAR
                        : c->element == INTS ? MPI_INT
                                             : describe(SPACED, 1).type;
    for (int k = 0; k < size; k++) {
        s->counts[k] = count;
        s->places[k] = k * (count + gaps);
        s->offsets[k] = s->places[k] * extent_of(c);
        s->types[k] = type;
    }
    s->bytes = (size_t)blocks * (count + gaps) * extent_of(c);
}

/* Stores the sum of one block over the ranks from `first` to before `end`. */
static void store(const test_call *c, char *to, int first, int end, int block, int count)
{
    const size_t from = (size_t)(block + c->round * size) * 1000003, extent = extent_of(c);
    for (int i = 0; i < count; i++) {
        int sum = 0;
        for (int who = first; who < end; who++)
            sum += value(who, from + i);
        if (c->element == BYTES)
            to[i] = (char)sum;
        else
            memcpy(to + i * extent, &sum, sizeof sum);
    }
}

static char *expected_place(const test_call *c, int block)
{
    return c->expected + (c->receive.buffer - c->memory) + c->receive.offsets[block];
}

static int source_of(const test_call *c, int block)
{
    return is_among(c, 1 << BCAST | SCATTERS) ? c->root : block;
}

static void refill(test_call *c)
{
    memset(c->memory, BLANK_BYTE, c->bytes);
    for (int k = 0; k < blocks_sent(c); k++)
        store(c, c->send.buffer + c->send.offsets[k], rank, rank + 1, k, c->sent[rank]);
    memcpy(c->expected, c->memory, c->bytes);
    const int own = is_among(c, SCATTERS | ALLTOALLS | SHARED_OUT) ? rank : 0;
    const int end = c->which == SCAN ? rank + 1 : c->which == EXSCAN ? rank : size;
    for (int k = 0; k < blocks_received(c); k++) {
        const int from = source_of(c, k), count = (int)smaller(c->sent[from], c->room[rank]);
        if (is_among(c, REDUCING))
            store(c, expected_place(c, k), 0, end, own, count);
        else
            store(c, expected_place(c, k), from, from + 1, own, count);
    }
}

static void tell_of(const test_call *c)
{
    doing("%s in form %u%s, element %u, root %d, sending %d into room for %d, shifted by %td",
          collective_name(c->which), c->form, c->in_place ? " in place" : "", c->element, c->root,
          c->sent[rank], c->room[rank], c->shift);
}

void prepare_call(test_call *c)
{
    const unsigned placed = 1 << ALLTOALLV | 1 << ALLTOALLW;
    c->in_place &= is_among(c, REDUCING) && call_receives(c);
    lay_out(c, &c->send, blocks_sent(c), c->sent[rank], is_among(c, placed | 1 << SCATTERV));
    lay_out(c, &c->receive, blocks_received(c), c->room[rank],
            is_among(c, placed | 1 << GATHERV | 1 << ALLGATHERV));
    if (c->element == SPACED_INTS && !c->function)
        c->function = add_spaced_ints;
    c->op = c->function ? user_op(c->function, true) : MPI_SUM;

    if (!c->overlaps)
        c->shift = c->in_place ? 0 : (ptrdiff_t)((c->receive.bytes + GUARD) / sizeof(int));
    const size_t apart = (size_t)labs(c->shift) * sizeof(int);
    const size_t send_at = c->shift > 0 ? apart : 0, receive_at = apart - send_at;
    c->bytes = larger(send_at + c->send.bytes, receive_at + c->receive.bytes) + 2 * GUARD;
    c->memory = allocate(c->bytes);
    c->expected = allocate(c->bytes);
    c->send.buffer = c->memory + GUARD + send_at;
    c->receive.buffer = c->memory + GUARD + receive_at;
    c->request = MPI_REQUEST_NULL;
    tell_of(c);
    refill(c);
}

#define CALL(Name, name, ...)                                         \
    (c->form == BLOCKING      ? MPI_##Name(__VA_ARGS__)               \
     : c->form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, &c->request) \
                              : PERSISTENT_CALL(Name)(__VA_ARGS__, MPI_INFO_NULL, &c->request))
#define ONE(s) s->buffer, *s->counts, *s->types
#define EACH(s) s->buffer, s->counts, s->places, *s->types

int issue_call(test_call *c)
{
    const call_side *const s = &c->send, *const r = &c->receive;
    const call_side *const only = rank == c->root ? s : r;
    const void *const in = c->in_place ? MPI_IN_PLACE : s->buffer;
    switch (c->which) {
    case BCAST:
        return CALL(Bcast, bcast, ONE(only), c->root, c->comm);
    case REDUCE:
        return CALL(Reduce, reduce, in, ONE(r), c->op, c->root, c->comm);
    case ALLREDUCE:
        return CALL(Allreduce, allreduce, in, ONE(r), c->op, c->comm);
    case GATHER:
        return CALL(Gather, gather, ONE(s), ONE(r), c->root, c->comm);
    case GATHERV:
        return CALL(Gatherv, gatherv, ONE(s), EACH(r), c->root, c->comm);
    case SCATTER:
        return CALL(Scatter, scatter, ONE(s), ONE(r), c->root, c->comm);
    case SCATTERV:
        return CALL(Scatterv, scatterv, EACH(s), ONE(r), c->root, c->comm);
    case ALLGATHER:
        return CALL(Allgather, allgather, ONE(s), ONE(r), c->comm);
    case ALLGATHERV:
        return CALL(Allgatherv, allgatherv, ONE(s), EACH(r), c->comm);
    case ALLTOALL:
        return CALL(Alltoall, alltoall, ONE(s), ONE(r), c->comm);
    case ALLTOALLV:
        return CALL(Alltoallv, alltoallv, EACH(s), EACH(r), c->comm);
    case ALLTOALLW:
        return CALL(Alltoallw, alltoallw, s->buffer, s->counts, s->offsets, s->types, r->buffer,
                    r->counts, r->offsets, r->types, c->comm);
    case REDUCE_SCATTER:
        return CALL(Reduce_scatter, reduce_scatter, in, r->buffer, r->counts, *r->types, c->op,
                    c->comm);
    case REDUCE_SCATTER_BLOCK:
        return CALL(Reduce_scatter_block, reduce_scatter_block, in, ONE(r), c->op, c->comm);
    case SCAN:
        return CALL(Scan, scan, in, ONE(r), c->op, c->comm);
    case EXSCAN:
        return CALL(Exscan, exscan, in, ONE(r), c->op, c->comm);
    default:
        return CALL(Barrier, barrier, c->comm);
    }
}

int start_call(test_call *c)
{
    const int code = c->request == MPI_REQUEST_NULL ? issue_call(c) : MPI_SUCCESS;
    return code || c->form != PERSISTENT ? code : MPI_Start(&c->request);
}

int complete_call(test_call *c)
{
    const int code = start_call(c);
    return code || c->form == BLOCKING ? code : MPI_Wait(&c->request, MPI_STATUS_IGNORE);
}

/* The elements of a block from `first` to before `end` may hold anything. */
static void excuse(test_call *c, int block, int first, int end)
{
    const size_t extent = extent_of(c);
    char *const place = expected_place(c, block);
    for (size_t at = first * extent; at < end * extent; at += extent)
        memcpy(place + at, c->memory + (place - c->expected) + at, smaller(extent, sizeof(int)));
}

void check_call(test_call *c, bool failed)
{
    tell_of(c);
    for (int k = 0; k < blocks_received(c); k++)
        if (failed || (c->which == EXSCAN && rank == 0))
            excuse(c, k, 0, c->room[rank]);
        else if (is_among(c, ALLGATHERS))
            excuse(c, k, c->sent[k], c->room[rank]);
        else if (is_among(c, SHARED_OUT) && c->in_place)
            excuse(c, k, c->room[rank], size * c->room[rank]);
    if (!memcmp(c->memory, c->expected, c->bytes))
        return;
    size_t at = 0;
    while (c->memory[at] == c->expected[at])
        at++;
    fail("byte %td from the start of a receive buffer of %zu is wrong, in round %d",
         c->memory + at - c->receive.buffer, c->receive.bytes, c->round);
}

void free_call(test_call *c)
{
    if (c->request != MPI_REQUEST_NULL)
        MPI_Request_free(&c->request);
    if (c->function)
        MPI_Op_free(&c->op);
    if (c->element == SPACED_INTS) {
        MPI_Type_free(c->send.types);
        MPI_Type_free(c->receive.types);
    }
    free(c->memory);
    free(c->expected);
}

void try_call(test_call *c)
{
    prepare_call(c);
    for (; c->round < 1 + (c->form == PERSISTENT); c->round++) {
        if (c->round)
            refill(c);
        const int code = complete_call(c);
        CHECK(code == MPI_SUCCESS, "the call gave class %d", class_of(code));
        check_call(c, false);
    }
    free_call(c);
}

bool on_one_node(void)
{
    static int neighbours;
    if (!neighbours) {
        MPI_Comm node;
        MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Comm_size(node, &neighbours);
        MPI_Comm_free(&node);
    }
    return neighbours == size;
}

MPI_Comm handled_by(MPI_Comm_errhandler_function *function)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    return comm;
}

int class_of(int code)
{
    MPI_Error_class(code, &code);
    return code;
}
