/* Times collectives in SimGrid: its own, or Tutti's plans through Tutti's runner.
 *
 *     simulated WHO RANKS_PER_NODE COLLECTIVE=BYTES[/PARTNERS]...
 *
 * WHO is "host", "tutti", or one of Tutti's methods. All ranks share this program's variables. They
 * start a cell at one simulated moment, and check its results. In an alltoallv, a rank has blocks
 * for all, or for so many partners. In an allgatherv, BYTES/1 gives only one rank a block. */
#include "exec/p2p/run.h"
#include "select/defaults.h"
#include "select/survey.h"

#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <smpi/smpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double seconds_per_run = 1;
static double last_end;

static void require(bool holds, const char *problem_text)
{
    if (holds)
        return;
    log_line("simulated: %s", problem_text);
    abort();
}

static status send_to(transport *t, int peer, const void *from, size_t bytes, send_mode mode,
                      transport_request *handle)
{
    (void)t;
    MPI_Request request;
    (mode == SEND_PLAIN ? MPI_Isend : MPI_Issend)(from, (int)bytes, MPI_BYTE, peer, 0,
                                                  MPI_COMM_WORLD, &request);
    *handle = (transport_request)request;
    return STATUS_DONE;
}

static status receive_from(transport *t, int peer, void *to, size_t bytes,
                           transport_request *handle)
{
    (void)t;
    MPI_Request request;
    MPI_Irecv(to, (int)bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
    *handle = (transport_request)request;
    return STATUS_DONE;
}

/* The runner tests only when it can do nothing else. Simulated time passes only in a wait. */
static status wait_for_one(transport *t, transport_request *handles, size_t *unused, size_t count)
{
    (void)t;
    MPI_Request *const requests = calloc(count, sizeof(MPI_Request));
    require(requests, "out of memory");
    for (size_t i = 0; i < count; i++)
        requests[i] = (MPI_Request)handles[i];
    int ended;
    MPI_Waitany((int)count, requests, &ended, MPI_STATUS_IGNORE);
    handles[ended] = unused[ended] = 0;
    free((void *)requests);
    return STATUS_DONE;
}

/* A cell, as one rank has it. Counts and places are in doubles. */
typedef struct {
    problem problem;
    size_t count;
    int partners;               /* 0: all */
    int *counts[2], *places[2]; /* of the input and the output, by rank */
    size_t *starts[2];
} cell;

static void call_host(const cell *given, double *in, double *out)
{
    const int count = (int)given->count;
    switch (given->problem.collective) {
    case BCAST:
        MPI_Bcast(out, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        break;
    case REDUCE:
        MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
        break;
    case ALLREDUCE:
        MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        break;
    case ALLGATHER:
        MPI_Allgather(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, MPI_COMM_WORLD);
        break;
    case ALLGATHERV:
        MPI_Allgatherv(in, given->counts[1][given->problem.rank], MPI_DOUBLE, out, given->counts[1],
                       given->places[1], MPI_DOUBLE, MPI_COMM_WORLD);
        break;
    case ALLTOALLV:
        MPI_Alltoallv(in, given->counts[0], given->places[0], MPI_DOUBLE, out, given->counts[1],
                      given->places[1], MPI_DOUBLE, MPI_COMM_WORLD);
        break;
    default:
        MPI_Alltoall(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, MPI_COMM_WORLD);
    }
}

static void call_tutti(runner *r, const call *c, const method *how)
{
    run *const x = run_create(r, c, how);
    require(x && run_start(x) == STATUS_DONE, "the run failed");
    run_destroy(x);
}

/* Partners lie at 1, 8, 64 ... ranks each way, as in a grid. */
static bool has_block(const cell *c, int from, int to)
{
    const int ranks = c->problem.ranks;
    if (!c->partners || c->problem.collective == ALLGATHERV)
        return !c->partners || from < c->partners;
    for (int i = 0, step = 1; i < c->partners; step = i++ % 2 ? step * 8 % ranks : step)
        if (i % 2 ? (to + step) % ranks == from : (from + step) % ranks == to)
            return true;
    return false;
}

static void lay_out(cell *c)
{
    problem *const x = &c->problem;
    for (int side = 0; side < 2; side++)
        for (int peer = 0, place = 0; peer < x->ranks; peer++) {
            const bool has = side ? has_block(c, peer, x->rank) : has_block(c, x->rank, peer);
            c->places[side][peer] = place;
            place += c->counts[side][peer] = has * (int)c->count;
            c->starts[side][peer + 1] = (size_t)place * sizeof(double);
        }
    const bool is_uneven = traits_of(x->collective)->uneven;
    x->in_starts = x->collective == ALLTOALLV ? c->starts[0] : NULL;
    x->out_starts = is_uneven ? c->starts[1] : NULL;
    x->own_bytes = x->collective == ALLGATHERV ? (size_t)c->counts[1][x->rank] * sizeof(double) : 0;
    if (is_uneven)
        x->bytes = x->collective == ALLGATHERV ? c->starts[1][x->ranks] : 0;
}

/* Item i of what a rank has for another, or for all. */
static double item(int from, int to, size_t i)
{
    return 1000003.0 * from + 1009.0 * to + (double)i;
}

static void check(const cell *c, const double *out)
{
    const problem *const x = &c->problem;
    const coll_traits *const t = traits_of(x->collective);
    if (x->collective == REDUCE && x->rank != 0)
        return;
    for (int from = 0; from < (t->collects ? x->ranks : 1); from++)
        for (size_t i = 0; i < (size_t)c->counts[1][from]; i++)
            require(*out++ == (t->reduces
                                   ? (item(0, 0, i) + item(x->ranks - 1, 0, i)) * x->ranks / 2
                                   : item(from, t->personal ? x->rank : 0, i)),
                    "a result is wrong");
}

/* Returns seconds. `how` is NULL for the host. */
static double time_call(runner *r, const cell *c, const method *how, double start)
{
    const problem *const x = &c->problem;
    const coll_traits *const t = traits_of(x->collective);
    double *const in =
        calloc((t->personal ? c->starts[0][x->ranks] / sizeof *in : c->count) + 1, sizeof *in);
    double *const out =
        calloc((t->collects ? c->starts[1][x->ranks] / sizeof *in : c->count) + 1, sizeof *in);
    require(in && out, "out of memory");
    for (int to = 0; to < (t->personal ? x->ranks : 1); to++)
        for (int i = 0; i < c->counts[0][to]; i++)
            (x->collective == BCAST ? out : in)[c->places[0][to] + i] =
                item(x->rank, to, (size_t)i);
    const reducer sum = {reduce_kernel_for(OP_SUM, ELEMENT_DOUBLE), .unit = sizeof(double)};

    require(simgrid_get_clock() < start, "a call took too long");
    sg_actor_sleep_for(start - simgrid_get_clock());
    if (how)
        call_tutti(r, &(call){*x, packed_buffer(in), packed_buffer(out), .reducer = &sum}, how);
    else
        call_host(c, in, out);
    last_end = simgrid_get_clock();
    sg_actor_sleep_for(start + seconds_per_run / 2 - last_end);

    check(c, out);
    free(in);
    free(out);
    return last_end - start;
}

static void read_cell(const char *text, cell *c)
{
    char copy[64], *rest = copy;
    snprintf(copy, sizeof copy, "%s", text);
    problem *const x = &c->problem;
    const collective which = x->collective = collective_named(strsep(&rest, "="));
    require(which == BCAST || which == REDUCE || which == ALLREDUCE ||
                (which >= ALLGATHER && which <= ALLTOALLV),
            "the collectives are bcast, reduce, allreduce, allgather(v) and alltoall(v)");
    require(rest && parse_bytes(strsep(&rest, "/"), &x->bytes) && x->bytes &&
                x->bytes % sizeof(double) == 0 && x->bytes <= 64 * MiB,
            "a size must be a multiple of 8 bytes, up to 64M");
    size_t partners = 0;
    require(!rest || (traits_of(which)->uneven && parse_bytes(rest, &partners) && partners <= 64),
            "only a v form has partners, and at most 64");
    c->partners = (int)partners;
    c->count = x->bytes / sizeof(double);
    x->unit = collective_reduces(which) ? sizeof(double) : 1;
    lay_out(c);
}

static const link_model fabric = {.kind = LINK_FABRIC};

static method forced_method(const problem *x, const char *who)
{
    method how;
    error_text why = {"the method does not apply"};
    require(method_parse(x->collective, who, &how, &why) && algorithm_applies(how.algorithm, x),
            why.text);
    return how;
}

/* An alltoallv is timed at its third call, which follows a survey. */
static double time_tutti(runner *r, const cell *c, method *how, double *start)
{
    const problem *const x = &c->problem;
    survey known = {0};
    for (int call = 0; can_survey(x) && call < 2; call++) {
        *how = survey_choose(&known, x, &fabric);
        if (how->algorithm->carrier) {
            time_call(r, c, how, *start += seconds_per_run);
            survey_note(&known, x, &fabric, runner_traffic(r));
        }
    }
    *how = can_survey(x) ? survey_choose(&known, x, &fabric) : default_method(x, &fabric);
    return time_call(r, c, how, *start += seconds_per_run);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    cell c = {.problem.commutes = true};
    problem *const x = &c.problem;
    MPI_Comm_size(MPI_COMM_WORLD, &x->ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &x->rank);
    const size_t ranks = (size_t)x->ranks;
    size_t each;
    require(argc > 2 && parse_bytes(argv[2], &each) && each && ranks % each == 0,
            "the nodes must share the ranks evenly");
    transport messages = {.send = send_to, .receive = receive_from, .test = wait_for_one};
    runner *const r = runner_create(&messages, x->ranks);
    placement *const where = placement_deal(x->ranks, (int)(ranks / each), false);
    int *const lists = calloc(4 * ranks, sizeof *lists);
    size_t *const starts = calloc(2 * (ranks + 1), sizeof *starts);
    require(r && where && lists && starts, "out of memory");
    x->placement = where;
    for (size_t side = 0; side < 2; side++) {
        c.counts[side] = lists + 2 * side * ranks;
        c.places[side] = c.counts[side] + ranks;
        c.starts[side] = starts + side * (ranks + 1);
    }

    double start = 0;
    const bool is_host = !strcmp(argv[1], "host"), is_default = !strcmp(argv[1], "tutti");
    if (is_host) /* the selectors survey the communicator in their first call */
        MPI_Bcast(&start, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 3; i < argc; i++) {
        read_cell(argv[i], &c);
        method how = is_host || is_default ? (method){0} : forced_method(x, argv[1]);
        const double seconds =
            is_default ? time_tutti(r, &c, &how, &start)
                       : time_call(r, &c, is_host ? NULL : &how, start += seconds_per_run);
        if (x->rank == 0)
            printf("%s %.3f %s\n", argv[i], seconds * 1e6,
                   is_host ? "-" : method_format(&how).text);
        fflush(stdout);
    }
    free(starts);
    free(lists);
    free(where);
    runner_destroy(r);
    MPI_Finalize();
    return 0;
}
