/* Turns a trial into its MPI call. */
#include "random/trial.h"

#include <stdlib.h>

/* One side as MPI takes it, for the ordinary calls and for those with large counts. */
typedef struct {
    void *buffer;
    int count, counts[MAX_RANKS], places[MAX_RANKS];
    MPI_Count counts_c[MAX_RANKS];
    MPI_Aint places_c[MAX_RANKS];
    MPI_Datatype type, types[MAX_RANKS];
} arguments;

typedef struct vectors {
    arguments send, receive;
    MPI_Op op;
    const view *view; /* of a reduction */
    struct vectors *next;
} vectors;

static vectors *pending;

/* A user's function learns the layout from the handle, which must be the one that it passed. */
static void apply(reduction op, const char *in, char *inout, int count, MPI_Datatype type)
{
    const vectors *call = pending;
    while (call && !(call->view && call->view->type == type))
        call = call->next;
    CHECK(call, "a user's operation was given a datatype that no pending call has");
    const view *const v = call->view;
    for (; count > 0; count--, in += v->extent, inout += v->extent)
        for (int i = 0; i < v->items; i++) {
            uint32_t *const right = (uint32_t *)(inout + v->places[i]);
            *right = combine_as_user(op, *(const uint32_t *)(in + v->places[i]), *right);
        }
}

static void apply_commuting(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply(USER_COMMUTING, in, inout, *count, *type);
}

static void apply_ordered(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply(USER_ORDERED, in, inout, *count, *type);
}

static void translate(const trial *t, const side *s, arguments *a)
{
    *a = (arguments){.buffer = t->in_place ? MPI_IN_PLACE : NULL, .type = t->basis->type};
    for (int k = s->block_count - 1; k >= 0; k--) {
        const block *const b = &s->blocks[k];
        const ptrdiff_t unit = t->collective == ALLTOALLW || !b->view->extent ? 1 : b->view->extent;
        a->buffer = s->origin;
        a->counts_c[k] = a->counts[k] = a->count = b->count;
        a->places_c[k] = a->places[k] = (int)(b->place / unit);
        a->types[k] = a->type = b->view->type;
    }
}

static void translate_reduction(const trial *t, vectors *v)
{
    arguments *const r = &v->receive;
    if (t->send.block_count || t->receive.block_count)
        v->view = t->receive.block_count ? t->receive.views : t->send.views;
    if (t->options->tame && !v->send.buffer) /* MPICH refuses NULL even where it is not used */
        v->send.buffer = t->send.origin;
    if (!t->receive.block_count) {
        r->count = v->send.count;
        r->type = v->send.type;
    }
    for (int k = 0; t->collective == REDUCE_SCATTER && k < t->team->size; k++)
        r->counts_c[k] = r->counts[k] =
            t->receive.views->items ? t->shares[k] / t->receive.views->items : r->count;
    v->op = t->reduction < USER_COMMUTING  ? predefined_op(t->reduction)
            : t->reduction == USER_ORDERED ? user_op(apply_ordered, false)
                                           : user_op(apply_commuting, true);
}

#define PASTE(a, b) a##b
#define SUFFIXED(name, suffix) PASTE(name, suffix)
#define CALL(Name, name, c, ...)                      \
    (t->form == BLOCKING ? MPI_##Name##c(__VA_ARGS__) \
     : t->form == NONBLOCKING                         \
         ? MPI_I##name##c(__VA_ARGS__, &t->request)   \
         : SUFFIXED(PERSISTENT_CALL(Name), c)(__VA_ARGS__, MPI_INFO_NULL, &t->request))

/* `c` is empty, or _c for large counts. */
#define DEFINE_CALLS(c)                                                                           \
    static int make_call##c(trial *t, const arguments *s, const arguments *r, MPI_Op op)          \
    {                                                                                             \
        MPI_Comm comm = t->team->comm;                                                            \
        switch (t->collective) {                                                                  \
        case BCAST:                                                                               \
            return CALL(Bcast, bcast, c, ONE(r), t->root, comm);                                  \
        case REDUCE:                                                                              \
            return CALL(Reduce, reduce, c, s->buffer, ONE(r), op, t->root, comm);                 \
        case ALLREDUCE:                                                                           \
            return CALL(Allreduce, allreduce, c, s->buffer, ONE(r), op, comm);                    \
        case GATHER:                                                                              \
            return CALL(Gather, gather, c, ONE(s), ONE(r), t->root, comm);                        \
        case GATHERV:                                                                             \
            return CALL(Gatherv, gatherv, c, ONE(s), EACH(r, c), r->type, t->root, comm);         \
        case SCATTER:                                                                             \
            return CALL(Scatter, scatter, c, ONE(s), ONE(r), t->root, comm);                      \
        case SCATTERV:                                                                            \
            return CALL(Scatterv, scatterv, c, EACH(s, c), s->type, ONE(r), t->root, comm);       \
        case ALLGATHER:                                                                           \
            return CALL(Allgather, allgather, c, ONE(s), ONE(r), comm);                           \
        case ALLGATHERV:                                                                          \
            return CALL(Allgatherv, allgatherv, c, ONE(s), EACH(r, c), r->type, comm);            \
        case ALLTOALL:                                                                            \
            return CALL(Alltoall, alltoall, c, ONE(s), ONE(r), comm);                             \
        case ALLTOALLV:                                                                           \
            return CALL(Alltoallv, alltoallv, c, EACH(s, c), s->type, EACH(r, c), r->type, comm); \
        case ALLTOALLW:                                                                           \
            return CALL(Alltoallw, alltoallw, c, EACH(s, c), s->types, EACH(r, c), r->types,      \
                        comm);                                                                    \
        case REDUCE_SCATTER:                                                                      \
            return CALL(Reduce_scatter, reduce_scatter, c, s->buffer, r->buffer, r->counts##c,    \
                        r->type, op, comm);                                                       \
        case REDUCE_SCATTER_BLOCK:                                                                \
            return CALL(Reduce_scatter_block, reduce_scatter_block, c, s->buffer, ONE(r), op,     \
                        comm);                                                                    \
        case SCAN:                                                                                \
            return CALL(Scan, scan, c, s->buffer, ONE(r), op, comm);                              \
        case EXSCAN:                                                                              \
            return CALL(Exscan, exscan, c, s->buffer, ONE(r), op, comm);                          \
        default:                                                                                  \
            return CALL(Barrier, barrier, , comm);                                                \
        }                                                                                         \
    }
#define ONE(a) a->buffer, a->count, a->type
#define EACH(a, c) a->buffer, a->counts##c, a->places##c

DEFINE_CALLS()
#if MPI_VERSION >= 4
DEFINE_CALLS(_c)
#else
#define make_call_c(...) (fail("this MPI has no calls with large counts"), 0)
#endif

void issue(trial *t)
{
    vectors *const v = t->vectors = allocate(sizeof *v);
    *v = (vectors){.op = MPI_OP_NULL, .next = pending};
    pending = v;
    translate(t, &t->send, &v->send);
    translate(t, &t->receive, &v->receive);
    if (collective_reduces(t->collective))
        translate_reduction(t, v);
    t->request = MPI_REQUEST_NULL;
    const int code = t->options->large_count ? make_call_c(t, &v->send, &v->receive, v->op)
                                             : make_call(t, &v->send, &v->receive, v->op);
    CHECK(code == MPI_SUCCESS, "the call returned %d", code);
}

void retire(trial *t)
{
    if (t->form == PERSISTENT)
        MPI_Request_free(&t->request);
    if (t->reduction >= USER_COMMUTING)
        MPI_Op_free(&t->vectors->op);
    vectors **link = &pending;
    while (*link != t->vectors)
        link = &(*link)->next;
    *link = t->vectors->next;
    free(t->vectors);
}
