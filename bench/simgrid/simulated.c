/* Times collectives in SimGrid: its own, or Tutti's plans through Tutti's runner.
 *
 *     simulated WHO COLLECTIVE=BYTES...
 *
 * WHO is "host", "tutti", or one of Tutti's methods. Each rank has a node of its own, and all ranks
 * share this program's variables. All ranks start a cell at one simulated moment, and check its
 * results. */
#include "exec/p2p/run.h"
#include "select/defaults.h"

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

static status send_to(transport *t, int peer, const void *from, size_t bytes, bool synchronous,
                      transport_request *handle)
{
    (void)t;
    MPI_Request request;
    (synchronous ? MPI_Issend : MPI_Isend)(from, (int)bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                                           &request);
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
static status wait_for_one(transport *t, transport_request *handles, size_t count)
{
    (void)t;
    MPI_Request *const requests = calloc(count, sizeof(MPI_Request));
    require(requests, "out of memory");
    for (size_t i = 0; i < count; i++)
        requests[i] = (MPI_Request)handles[i];
    int ended;
    MPI_Waitany((int)count, requests, &ended, MPI_STATUS_IGNORE);
    handles[ended] = 0;
    free((void *)requests);
    return STATUS_DONE;
}

static void call_host(const call *c)
{
    const int count = (int)(c->problem.bytes / sizeof(double));
    void *const in = c->in.base, *const out = c->out.base;
    switch (c->problem.collective) {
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

static double input_of(int rank, size_t i)
{
    return 1000003.0 * rank + (double)i;
}

static double expected(const problem *x, size_t i)
{
    const size_t count = x->bytes / sizeof(double);
    if (x->collective == BCAST)
        return input_of(0, i);
    if (collective_reduces(x->collective))
        return (input_of(0, i) + input_of(x->ranks - 1, i)) * x->ranks / 2;
    return input_of((int)(i / count),
                    i % count + (x->collective == ALLTOALL ? count * (size_t)x->rank : 0));
}

/* Returns seconds. `how` is NULL for the host. */
static double time_call(runner *r, const problem *x, const method *how, double start)
{
    const size_t count = x->bytes / sizeof(double), all = count * (size_t)x->ranks;
    const size_t in_count = x->collective == ALLTOALL ? all : count;
    const size_t out_count = x->collective == ALLTOALL || x->collective == ALLGATHER ? all : count;
    double *const in = calloc(in_count, sizeof *in), *const out = calloc(out_count, sizeof *out);
    require(in && out, "out of memory");
    for (size_t i = 0; i < in_count; i++)
        (x->collective == BCAST ? out : in)[i] = input_of(x->rank, i);
    const reducer sum = {reduce_kernel_for(OP_SUM, ELEMENT_DOUBLE), .unit = sizeof(double)};
    const call c = {*x, packed_buffer(in), packed_buffer(out), &sum};

    require(simgrid_get_clock() < start, "a call took too long");
    sg_actor_sleep_for(start - simgrid_get_clock());
    if (how)
        call_tutti(r, &c, how);
    else
        call_host(&c);
    last_end = simgrid_get_clock();
    sg_actor_sleep_for(start + seconds_per_run / 2 - last_end);

    for (size_t i = 0; i < out_count && (x->collective != REDUCE || x->rank == 0); i++)
        require(out[i] == expected(x, i), "a result is wrong");
    free(in);
    free(out);
    return last_end - start;
}

static void read_cell(const char *text, problem *x)
{
    char name[32];
    const size_t length = strcspn(text, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    const collective which = x->collective = collective_named(name);
    require(which == BCAST || which == REDUCE || which == ALLREDUCE || which == ALLGATHER ||
                which == ALLTOALL,
            "the collectives are bcast, reduce, allreduce, allgather and alltoall");
    require(text[length] && parse_bytes(text + length + 1, &x->bytes) && x->bytes &&
                x->bytes % sizeof(double) == 0 && x->bytes <= 64 * MiB,
            "a size must be a multiple of 8 bytes, up to 64M");
    x->unit = collective_reduces(which) ? sizeof(double) : 1;
}

static method method_for(const problem *x, const char *who)
{
    method how = default_method(x, &(link_model){.kind = LINK_FABRIC});
    error_text why = {"the method does not apply"};
    if (strcmp(who, "tutti") != 0)
        require(method_parse(x->collective, who, &how, &why) && algorithm_applies(how.algorithm, x),
                why.text);
    return how;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    problem x = {.commutes = true};
    MPI_Comm_size(MPI_COMM_WORLD, &x.ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &x.rank);
    transport messages = {.send = send_to, .receive = receive_from, .test = wait_for_one};
    runner *const r = runner_create(&messages, x.ranks);
    placement *const where = placement_deal(x.ranks, x.ranks, false);
    require(r && where, "out of memory");
    x.placement = where;

    double start = 0;
    const bool is_host = !strcmp(argv[1], "host");
    if (is_host) /* the selectors survey the communicator in their first call */
        MPI_Bcast(&start, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 2; i < argc; i++) {
        read_cell(argv[i], &x);
        const method how = method_for(&x, is_host ? "tutti" : argv[1]);
        const double seconds = time_call(r, &x, is_host ? NULL : &how, start += seconds_per_run);
        if (x.rank == 0)
            printf("%s %.3f %s\n", argv[i], seconds * 1e6,
                   is_host ? "-" : method_format(&how).text);
        fflush(stdout);
    }
    free(where);
    runner_destroy(r);
    MPI_Finalize();
    return 0;
}
