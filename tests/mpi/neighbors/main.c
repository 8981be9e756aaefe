/* The neighbourhood collectives against MPI's definitions.
 *
 *     neighbors FORMS GRAPHS [CASE]...
 *
 * It uses the first so many forms, on so many seeded random topologies, and then runs the cases. */
#include "neighbors/halo.h"

#include <stdlib.h>
#include <string.h>

enum { KINDS = COLLECTIVES - GLOBAL_COLLECTIVES, AT_ONCE = 10 };

static int forms;

static void drop(graph *g)
{
    MPI_Comm_free(&g->comm);
    free(g);
}

static void name(const halo *h, const char *subject)
{
    doing("%s: %s %s of %d ints, %d to spare, seed %u", subject, form_name(h->form),
          collective_name(h->which), h->typical, h->spare, h->seed);
}

static bool has_loner(const graph *g)
{
    bool found = false;
    for (int r = 0; r < size; r++)
        found |= !g->degree[SOURCES][r] && !g->degree[DESTINATIONS][r];
    return found && size > 1;
}

/* Several calls are under way at once, with other collectives among them. The ranks wait for them
 * in different orders. */
static void random_calls(unsigned seed)
{
    static const int sizes[] = {0, 1, 2, 9, 40, 300, 1024, 1500, 5000, 9000, 20000, 40000};
    static halo calls[AT_ONCE];
    seed_dice(seed);
    graph *const g = random_graph();
    for (int i = 0; i < AT_ONCE; i++) {
        halo *const h = &calls[i];
        *h = (halo){g, NEIGHBOR_ALLGATHER + (unsigned)i % KINDS,
                    .seed = seed * AT_ONCE + (unsigned)i};
        h->form = (form)roll(forms);
        if (h->form == PERSISTENT && has_loner(g)) /* the host would get it, faults and all */
            h->form = NONBLOCKING;
        h->is_large = roll(2);
        h->typical = sizes[roll(COUNT(sizes))];
        h->spare = roll(4) ? 0 : sizes[roll(COUNT(sizes))];
        halo_prepare(h);
    }
    for (int turn = 0; turn < 2; turn++) {
        for (halo *h = calls; h < calls + AT_ONCE; h++) {
            name(h, "starting");
            halo_start(h);
            if (roll(8) == 0)
                MPI_Barrier(g->comm);
        }
        for (int i = 0; i < AT_ONCE; i++) {
            halo *const h = &calls[(i + rank * turn) % AT_ONCE];
            name(h, "ending");
            halo_wait(h);
            halo_check(h);
        }
    }
    for (halo *h = calls; h < calls + AT_ONCE; h++)
        halo_release(h);
    drop(g);
}

static int run_once(halo *h)
{
    const int code = halo_start(h);
    int error_class;
    MPI_Error_class(code ? code : halo_wait(h), &error_class);
    halo_check(h);
    return error_class;
}

/* Each place is one int short. The next call is not upset. */
static void truncation(void)
{
    static const int sizes[] = {1, 100, 6000, 40000};
    static halo h;
    graph *const graphs[] = {band_graph(size), grid(2, (int[]){size, 1}, (int[]){true, true})};
    for (graph *const *g = graphs; g < graphs + COUNT(graphs); drop(*g++)) {
        MPI_Comm_set_errhandler((*g)->comm, MPI_ERRORS_RETURN);
        for (int i = 0; i < 2 * KINDS * COUNT(sizes); i++) {
            h = (halo){*g,
                       NEIGHBOR_ALLGATHER + (unsigned)i / 2 % KINDS,
                       (form)(i / 2 % forms),
                       .typical = sizes[i / 2 / KINDS],
                       .spare = i % 2 - 1,
                       .seed = (unsigned)i};
            name(&h, "truncation");
            halo_prepare(&h);
            const int error = run_once(&h);
            CHECK(error == (h.spare ? MPI_ERR_TRUNCATE : MPI_SUCCESS), "the error is %d", error);
            halo_release(&h);
        }
    }
}

static void expect_error(int code, int expected)
{
    MPI_Error_class(code, &code);
    CHECK(code == expected, "the error is %d, not %d", code, expected);
}

static void bad_arguments(void)
{
    static halo h;
    int in[2] = {0}, out[2];
    graph *const g = grid(1, &size, (int[]){false});
    MPI_Comm_set_errhandler(g->comm, MPI_ERRORS_RETURN);
    doing("bad arguments");
    expect_error(MPI_Neighbor_alltoall(in, -1, MPI_INT, out, 1, MPI_INT, g->comm), MPI_ERR_COUNT);
    expect_error(MPI_Neighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_DATATYPE_NULL, g->comm),
                 MPI_ERR_TYPE);
    expect_error(MPI_Neighbor_allgather(MPI_IN_PLACE, 1, MPI_INT, out, 1, MPI_INT, g->comm),
                 MPI_ERR_BUFFER);
    MPI_Comm_free(&g->comm);
    MPI_Comm_dup(WORLD, &g->comm);
    MPI_Comm_set_errhandler(g->comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < KINDS * (int)smaller((size_t)forms, 2); i++) {
        h = (halo){g, NEIGHBOR_ALLGATHER + (unsigned)i % KINDS, (form)(i / KINDS), .typical = 1};
        name(&h, "no topology");
        halo_prepare(&h);
        expect_error(halo_start(&h), MPI_ERR_TOPOLOGY);
        halo_release(&h);
    }
    drop(g);
}

/* Rank 0 makes its call only once all that are not its neighbours have ended theirs. */
static void late_rank(void)
{
    static const int sizes[] = {2, 10000, 400000};
    static halo h;
    const int reach = size / 2;
    graph *const g = band_graph(reach);
    for (int i = 0; i < 2 * COUNT(sizes) * (int)smaller((size_t)forms, 2); i++) {
        h = (halo){g, i % 2 ? NEIGHBOR_ALLGATHER : NEIGHBOR_ALLTOALL, (form)(i / 2 / COUNT(sizes)),
                   .typical = sizes[i / 2 % COUNT(sizes)], .seed = (unsigned)i};
        name(&h, "a late rank");
        halo_prepare(&h);
        for (int far = reach + 1; rank == 0 && far < size; far++)
            MPI_Recv(NULL, 0, MPI_INT, far, 0, WORLD, MPI_STATUS_IGNORE);
        run_once(&h);
        if (rank > reach)
            MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        halo_release(&h);
    }
    drop(g);
}

/* As in PETSc, a rank without edges makes none of the calls. */
static void absent_loner(void)
{
    static halo h;
    graph *const g = ring_without_first();
    for (int i = 0; rank && i < 2 * forms; i++) {
        h = (halo){g, NEIGHBOR_ALLTOALLV, (form)(i / 2), .typical = i % 2 ? 20000 : 2,
                   .seed = (unsigned)i};
        name(&h, "an absent rank");
        halo_prepare(&h);
        CHECK(run_once(&h) == MPI_SUCCESS, "the call has failed");
        halo_release(&h);
    }
    int ranks = 1;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, g->comm);
    CHECK(ranks == size, "a sum on the graph gave %d", ranks);
    drop(g);
}

enum { SIDE = 24, CELLS = SIDE * SIDE * SIDE, FACES = 6 };

static MPI_Datatype face(int which, bool is_ghost)
{
    int part[3] = {SIDE - 2, SIDE - 2, SIDE - 2}, start[3] = {1, 1, 1};
    MPI_Datatype type;
    part[which / 2] = 1;
    start[which / 2] = which % 2 ? SIDE - 2 + is_ghost : 1 - is_ghost;
    MPI_Type_create_subarray(3, (int[]){SIDE, SIDE, SIDE}, part, start, MPI_ORDER_C, MPI_INT,
                             &type);
    return committed(type);
}

/* A cube whose ghost cells lie in the array that it sends from. */
static void faces(void)
{
    static const int counts[FACES] = {1, 1, 1, 1, 1, 1}, strides[3] = {SIDE * SIDE, SIDE, 1};
    static const MPI_Aint starts[FACES];
    static int cube[CELLS];
    int sides[3] = {0};
    MPI_Datatype sent[FACES], ghosts[FACES];
    MPI_Dims_create(size, 3, sides);
    graph *const g = grid(3, sides, (int[]){true, false, true});
    doing("faces");
    for (int i = 0; i < FACES; i++) {
        sent[i] = face(i, false);
        ghosts[i] = face(i, true);
    }
    for (int i = 0; i < CELLS; i++)
        cube[i] = rank * CELLS + i;
    MPI_Neighbor_alltoallw(cube, counts, starts, sent, cube, counts, starts, ghosts, g->comm);
    for (int i = 0; i < CELLS; i++) {
        int outside = 0, expected = rank * CELLS + i;
        for (int d = 0; d < 3; d++) {
            const int at = i / strides[d] % SIDE, from = g->ends[SOURCES][rank][2 * d + (at > 0)];
            if (at == 0 || at == SIDE - 1)
                expected = outside++ || from == MPI_PROC_NULL
                               ? rank * CELLS + i
                               : from * CELLS + i + (at ? 2 - SIDE : SIDE - 2) * strides[d];
        }
        CHECK(cube[i] == expected, "cell %d is %d, not %d", i, cube[i], expected);
    }
    for (int i = 0; i < FACES; i++) {
        MPI_Type_free(&sent[i]);
        MPI_Type_free(&ghosts[i]);
    }
    drop(g);
}

/* One rank sends along more edges than a message has room to list, and is far ahead. It frees the
 * communicator while its messages are unread. */
static void one_way(void)
{
    enum { EDGES = 9000, CALLS = 6, SHORT_CALLS = 1500 };
    static int ends[EDGES], weights[EDGES], data[EDGES];
    for (int edges = 1; edges <= EDGES; edges += EDGES - 1) {
        MPI_Comm comm;
        doing("%d edges one way", edges);
        for (int i = 0; i < edges; i++)
            ends[i] = rank ? 0 : size - 1;
        MPI_Dist_graph_create_adjacent(WORLD, rank == size - 1 ? edges : 0, ends, weights,
                                       rank ? 0 : edges, ends, weights, MPI_INFO_NULL, false,
                                       &comm);
        for (int call = 0; call < (edges > 1 ? CALLS : SHORT_CALLS); call++) {
            for (int i = 0; i < edges; i++)
                data[i] = rank ? -1 : call + i;
            MPI_Neighbor_alltoall(rank ? NULL : data, 1, MPI_INT, rank ? data : NULL, 1, MPI_INT,
                                  comm);
            for (int i = 0; rank == size - 1 && i < edges; i++)
                CHECK(data[i] == call + i, "edge %d brings %d", i, data[i]);
        }
        MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"truncation", truncation}, {"bad_arguments", bad_arguments},
                 {"late_rank", late_rank},   {"absent_loner", absent_loner},
                 {"faces", faces},           {"one_way", one_way}};
    MPI_Init(&argc, &argv);
    join_job();
    CHECK(argc > 2, "usage: neighbors FORMS GRAPHS [CASE]...");
    forms = (int)strtol(argv[1], NULL, 10);
    for (unsigned seed = 1; seed <= strtoul(argv[2], NULL, 10); seed++)
        random_calls(seed);
    for (int i = 3; i < argc; i++) {
        int found = 0;
        while (found < COUNT(cases) && strcmp(argv[i], cases[found].name) != 0)
            found++;
        CHECK(found < COUNT(cases), "there is no case '%s'", argv[i]);
        cases[found].run();
    }
    MPI_Finalize();
    return 0;
}
