/* Cases for a job on several hosts. Each argument names one. */
#include "support/job.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

/* Rank r's word i. With the reduction below, it stands for the map x -> a x + b. */
static uint64_t word_of(int r, size_t i)
{
    return ((uint64_t)r * 1000003 + i + 1) * 0x9E3779B97F4A7C15U | 1;
}

static uint64_t chained(uint64_t f, uint64_t g)
{
    const uint32_t a = (uint32_t)f * (uint32_t)g;
    const uint32_t b = (uint32_t)(f >> 32) * (uint32_t)g + (uint32_t)(g >> 32);
    return (uint64_t)b << 32 | a;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void chain(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((uint64_t *)inout)[i] = chained(((uint64_t *)in)[i], ((uint64_t *)inout)[i]);
}

static uint64_t reduced(MPI_Op op, size_t i)
{
    uint64_t result = word_of(0, i);
    for (int r = 1; r < size; r++)
        result = op == MPI_BXOR ? result ^ word_of(r, i) : chained(result, word_of(r, i));
    return result;
}

enum { LONG_BLOCK = 40000, VECTOR = 1 << 18 };
static uint64_t *in, *out; /* each has room for a vector, and for a long block of every rank */

static void expect_blocks(int count, int first_rank, int ranks, size_t offset)
{
    for (size_t i = 0; i < (size_t)count * (size_t)ranks; i++)
        CHECK(out[i] == word_of(first_rank + (int)(i / (size_t)count), offset + i % (size_t)count),
              "word %zu is wrong", i);
    memset(out, BLANK_BYTE, (size_t)count * (size_t)ranks * sizeof *out);
}

static void expect_sum(MPI_Op op, int count, size_t offset)
{
    for (size_t i = 0; i < (size_t)count; i++)
        CHECK(out[i] == reduced(op, offset + i), "word %zu of the result is wrong", i);
    memset(out, BLANK_BYTE, (size_t)count * sizeof *out);
}

static void broadcast(int count, int root)
{
    MPI_Bcast(rank == root ? in : out, count, MPI_UINT64_T, root, WORLD);
    expect_blocks(count, root, rank != root, 0);
}

static void reduce(MPI_Op op, int count, int root)
{
    MPI_Reduce(in, out, count, MPI_UINT64_T, op, root, WORLD);
    expect_sum(op, rank == root ? count : 0, 0);
}

static void gather_to_all(int count)
{
    MPI_Allgather(in, count, MPI_UINT64_T, out, count, MPI_UINT64_T, WORLD);
    expect_blocks(count, 0, size, 0);
}

static void reduce_in_every_way(MPI_Op op, int count)
{
    int counts[MAX_RANKS];
    const size_t mine = (size_t)rank * (size_t)count;
    for (int root = 0; root < size; root++) {
        counts[root] = count;
        reduce(op, count, root);
    }
    MPI_Allreduce(in, out, count, MPI_UINT64_T, op, WORLD);
    expect_sum(op, count, 0);
    MPI_Reduce_scatter(in, out, counts, MPI_UINT64_T, op, WORLD);
    expect_sum(op, count, mine);
    MPI_Reduce_scatter_block(in, out, count, MPI_UINT64_T, op, WORLD);
    expect_sum(op, count, mine);
}

static void move_in_every_way(int count)
{
    const size_t mine = (size_t)rank * (size_t)count;
    for (int root = 0; root < size; root++) {
        broadcast(count, root);
        MPI_Gather(in, count, MPI_UINT64_T, out, count, MPI_UINT64_T, root, WORLD);
        expect_blocks(count, 0, rank == root ? size : 0, 0);
        MPI_Scatter(in, count, MPI_UINT64_T, out, count, MPI_UINT64_T, root, WORLD);
        expect_blocks(count, root, 1, mine);
    }
    gather_to_all(count);
    MPI_Alltoall(in, count, MPI_UINT64_T, out, count, MPI_UINT64_T, WORLD);
    expect_blocks(count, 0, size, mine);
}

/* A size that comes again may be played from a script, on some ranks only. */
static void every_root(void)
{
    const int counts[] = {1, 1, 1, 301, LONG_BLOCK};
    MPI_Op in_order = user_op(chain, false);
    for (int i = 0; i < COUNT(counts); i++) {
        doing("every root, with %d words", counts[i]);
        move_in_every_way(counts[i]);
        reduce_in_every_way(MPI_BXOR, counts[i]);
        reduce_in_every_way(in_order, counts[i]);
        MPI_Barrier(WORLD);
    }
    MPI_Op_free(&in_order);
}

static double bytes_received(void)
{
    char text[32] = "";
    FILE *const file = fopen("/sys/class/net/eth0/statistics/rx_bytes", "r");
    CHECK(file && fgets(text, sizeof text, file), "this is not a node of bench/cluster");
    fclose(file);
    return strtod(text, NULL);
}

static double start_counting(void)
{
    MPI_Barrier(WORLD);
    const double before = bytes_received();
    MPI_Barrier(WORLD);
    return before;
}

/* The margin is for headers and acknowledgements, and for what TCP sends again. */
static void expect_received(double before, double words)
{
    MPI_Barrier(WORLD);
    const double bytes = bytes_received() - before;
    CHECK(bytes < 1.4 * words * sizeof *in, "the link brought %.0f bytes for %.0f words", bytes,
          words);
}

static void each_byte_once(void)
{
    doing("counting the bytes of a broadcast");
    double before = start_counting();
    broadcast(VECTOR, 1);
    expect_received(before, VECTOR);
    doing("counting the bytes of a reduction");
    before = start_counting();
    reduce(MPI_BXOR, VECTOR, 1);
    expect_received(before, VECTOR);
    doing("counting the bytes of an allgather");
    before = start_counting();
    gather_to_all(LONG_BLOCK);
    expect_received(before, (size - 1.0) * LONG_BLOCK);
    doing("counting the bytes of an allgatherv that is all one rank's");
    const int counts[MAX_RANKS] = {[1] = VECTOR}, places[MAX_RANKS] = {0};
    before = start_counting();
    MPI_Allgatherv(in, counts[rank], MPI_UINT64_T, out, counts, places, MPI_UINT64_T, WORLD);
    expect_blocks(VECTOR, 1, 1, 0);
    expect_received(before, VECTOR);
}

/* A rank starts its calls only once the rank before it has returned from starting its own. */
static void started_in_turn(void)
{
    MPI_Request requests[3];
    uint64_t *const second = out + LONG_BLOCK;
    doing("starting requests in turn");
    PERSISTENT_CALL(Allreduce)
    (in, out, LONG_BLOCK, MPI_UINT64_T, MPI_BXOR, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Recv(NULL, 0, MPI_BYTE, rank ? rank - 1 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Start(&requests[0]);
    MPI_Ibarrier(WORLD, &requests[1]);
    MPI_Iallreduce(in, second, 1, MPI_UINT64_T, MPI_BXOR, WORLD, &requests[2]);
    MPI_Send(NULL, 0, MPI_BYTE, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 0, WORLD);
    MPI_Barrier(WORLD); /* its steps within a node must keep the requests moving */
    MPI_Waitall(COUNT(requests), requests, MPI_STATUSES_IGNORE);
    CHECK(*second == reduced(MPI_BXOR, 0), "the short result is wrong");
    expect_sum(MPI_BXOR, LONG_BLOCK, 0);
    MPI_Request_free(&requests[0]);
}

/* MPICH has about 2,000 communicator ids, so Tutti cannot take one for each of these. */
static void many_communicators(void)
{
    static MPI_Comm copies[1500];
    doing("using %d communicators", COUNT(copies));
    for (int i = 0; i < COUNT(copies); i++) {
        MPI_Comm_dup(WORLD, &copies[i]);
        MPI_Allreduce(in + i, out, 1, MPI_UINT64_T, MPI_BXOR, copies[i]);
        expect_sum(MPI_BXOR, 1, (size_t)i);
    }
    for (int i = 0; i < COUNT(copies); i++) {
        MPI_Bcast(rank == i % size ? in + i : out, 1, MPI_UINT64_T, i % size, copies[i]);
        expect_blocks(1, i % size, rank != i % size, (size_t)i);
        MPI_Comm_free(&copies[i]);
    }
}

typedef enum { ALL_SHORT, ONE_LONG, ALL_LONG } pattern;

static int words_between(int from, int to, pattern p)
{
    const int few = 1 + (from + 2 * to) % 3;
    return p == ONE_LONG ? LONG_BLOCK / 8 * ((from + 1) % size == to)
                         : few * (p == ALL_LONG ? 3000 : 1);
}

static void exchange_unevenly(pattern p)
{
    int sent[MAX_RANKS], room[MAX_RANKS], places[MAX_RANKS], offsets[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    for (int peer = 0; peer < size; peer++) {
        types[peer] = MPI_UINT64_T;
        offsets[peer] = peer * LONG_BLOCK * (int)sizeof *in;
        sent[peer] = words_between(rank, peer, p);
        room[peer] = words_between(peer, rank, p) + (p != ONE_LONG) * peer % 2 * 5000;
        places[peer] = peer * LONG_BLOCK;
    }
    for (int call = 0; call < 20; call++) {
        MPI_Alltoallw(in, sent, offsets, types, out, room, offsets, types, WORLD);
        for (int peer = 0; peer < size; peer++)
            for (int i = 0; i < words_between(peer, rank, p); i++) {
                CHECK(out[places[peer] + i] == word_of(peer, (size_t)(places[rank] + i)),
                      "word %d from rank %d is wrong", i, peer);
                out[places[peer] + i] = 0;
            }
    }
}

/* Twenty calls with short blocks for all, some with room to spare, and twenty with one partner. */
static void changing_pattern(void)
{
    doing("exchanging short blocks");
    exchange_unevenly(ALL_SHORT);
    doing("exchanging with one partner");
    exchange_unevenly(ONE_LONG);
}

static void long_uneven_blocks(void)
{
    exchange_unevenly(ALL_LONG);
}

/* Most calls come from the cache, in which each receiver has the size of its room. */
static void senders_change_their_minds(void)
{
    enum { ROOM = 40 };
    const int lengths[] = {ROOM, ROOM, ROOM, ROOM, 3, ROOM, ROOM - 1, ROOM};
    for (int turn = 0; turn < 3 * COUNT(lengths); turn++) {
        const int n = lengths[turn % COUNT(lengths)], root = turn / COUNT(lengths);
        doing("turn %d", turn);
        memset(out, 0, (size_t)2 * ROOM * sizeof *out);
        MPI_Bcast(rank == root ? in + turn : out, rank == root ? n : ROOM, MPI_UINT64_T, root,
                  WORLD);
        MPI_Scatter(in + turn, n, MPI_UINT64_T, out + ROOM, ROOM, MPI_UINT64_T, root, WORLD);
        for (int i = 0; i < ROOM; i++) {
            CHECK(out[i] == (i < n && rank != root ? word_of(root, turn + i) : 0),
                  "word %d of the broadcast is wrong", i);
            CHECK(out[ROOM + i] == (i < n ? word_of(root, turn + rank * n + i) : 0),
                  "word %d of the block is wrong", i);
        }
    }
}

/* Enough calls for some trials. Roots take turns, some ranks have room to spare, and one is in
 * place. */
static void tried_and_tested(void)
{
    enum { TURNS = 450, SHORT = 16, LONG = 9000 };
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int turn = 0; turn < TURNS; turn++) {
        const int root = turn % size;
        const size_t room = SHORT + (size_t)(turn % 7 == rank);
        doing("turn %d", turn);
        MPI_Allgather(in + turn, SHORT, MPI_UINT64_T, out, (int)room, MPI_UINT64_T, comm);
        for (size_t i = 0; i < (size_t)size * SHORT; i++)
            CHECK(out[i / SHORT * room + i % SHORT] == word_of((int)(i / SHORT), turn + i % SHORT),
                  "word %zu is wrong", i);
        MPI_Bcast(rank == root ? in + turn : out, LONG + (rank != root) * turn % 3, MPI_UINT64_T,
                  root, comm);
        for (size_t i = 0; rank != root && i < LONG; i++)
            CHECK(out[i] == word_of(root, turn + i), "word %zu is wrong", i);
        memcpy(out, in, (size_t)size * sizeof *in);
        MPI_Alltoall(rank ? in : MPI_IN_PLACE, 1, MPI_UINT64_T, out, 1, MPI_UINT64_T, comm);
        for (int peer = 0; peer < size; peer++)
            CHECK(out[peer] == word_of(peer, (size_t)rank), "rank %d's word is wrong", peer);
        MPI_Barrier(comm);
        MPI_Allreduce(in, out, SHORT, MPI_UINT64_T, MPI_SUM, comm);
    }
    MPI_Comm_free(&comm);
}

/* The receivers make their first call only once the root has returned from its last. */
static void far_ahead(void)
{
    enum { CALLS = 2600 };
    doing("running %d calls ahead", CALLS);
    MPI_Recv(NULL, 0, MPI_BYTE, rank ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < CALLS; i++) {
        MPI_Bcast(rank ? out : in + i, 1, MPI_UINT64_T, 0, WORLD);
        expect_blocks(1, 0, rank != 0, i);
    }
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Send(NULL, 0, MPI_BYTE, other, 0, WORLD);
}

/* After each call, the root stays out of MPI until the receiver has ended it. No host sends these
 * messages eagerly. */
static void absent_root(void)
{
    enum { CALLS = 520, BYTES = 64 << 10, MOST_SECONDS = 5 };
    int id = rank ? 0 : shmget(IPC_PRIVATE, sizeof(atomic_int), 0600);
    atomic_int *ended = rank ? NULL : shmat(id, NULL, 0);
    if (rank == 0)
        shmctl(id, IPC_RMID, NULL);
    MPI_Bcast(&id, 1, MPI_INT, 0, WORLD);
    ended = rank ? shmat(id, NULL, 0) : ended;
    CHECK((intptr_t)ended != -1, "the hosts share no memory");
    doing("leaving MPI after each call");
    for (int i = 1; i <= CALLS; i++) {
        MPI_Bcast(rank ? out : in, BYTES, MPI_BYTE, 0, WORLD);
        *ended += rank == size - 1;
        for (const double start = MPI_Wtime(); *ended < i; usleep(20))
            CHECK(MPI_Wtime() - start < MOST_SECONDS, "call %d still needs its root", i);
    }
    shmdt(ended);
}

/* The second broadcast must end while the root of the first has not yet started any. */
static void side_by_side(void)
{
    enum { CALLS = 40 };
    MPI_Request requests[CALLS];
    doing("ending a later call first");
    MPI_Recv(NULL, 0, MPI_BYTE, rank == 0 ? size - 1 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Ibcast(rank == 0 ? in : out + 1, 1, MPI_UINT64_T, 0, WORLD, &requests[0]);
    MPI_Ibcast(rank == size - 1 ? in : out, 1, MPI_UINT64_T, size - 1, WORLD, &requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, rank == size - 1 ? 0 : MPI_PROC_NULL, 0, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    expect_blocks(1, size - 1, rank != size - 1, 0);
    doing("having more calls in flight than lanes");
    for (size_t i = 0; i < CALLS; i++)
        MPI_Iallreduce(in + i * i, out + i * i, (int)(2 * i + 1), MPI_UINT64_T, MPI_BXOR, WORLD,
                       &requests[i]);
    for (size_t i = CALLS; i-- > 0;)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    expect_sum(MPI_BXOR, CALLS * CALLS, 0);
}

static long sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* On two nodes of two ranks, with one processor. Rank 1 waits for its leader. */
static void naps(void)
{
    enum { CALLS = 100 };
    long before = sleeps();
    for (int i = 0; i < CALLS; i++)
        MPI_Allreduce(in, out, 1, MPI_UINT64_T, MPI_BXOR, WORLD);
    expect_sum(MPI_BXOR, 1, 0);
    CHECK(rank != 1 || sleeps() > before, "it never slept");
    doing("serving messages in a wait");
    before = sleeps();
    for (int i = 0; i < CALLS; i++) {
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_BYTE, rank == 1 ? 0 : MPI_PROC_NULL, 0, WORLD, &request);
        MPI_Recv(NULL, 0, MPI_BYTE, rank == 0 ? 1 : MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, rank == 1 ? 0 : MPI_PROC_NULL, 1, WORLD);
        MPI_Ssend(NULL, 0, MPI_BYTE, rank == 0 ? 1 : MPI_PROC_NULL, 0, WORLD);
        MPI_Allreduce(in, out, 1, MPI_UINT64_T, MPI_BXOR, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK(rank != 1 || sleeps() - before < CALLS / 5, "it slept %ld times", sleeps() - before);
}

static void show_hosts(void)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(name, &(int){0});
    printf("rank %d is on %s\n", rank, name);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"every_root", every_root},
                 {"each_byte_once", each_byte_once},
                 {"started_in_turn", started_in_turn},
                 {"many_communicators", many_communicators},
                 {"changing_pattern", changing_pattern},
                 {"tried_and_tested", tried_and_tested},
                 {"far_ahead", far_ahead},
                 {"absent_root", absent_root},
                 {"side_by_side", side_by_side},
                 {"naps", naps},
                 {"long_uneven_blocks", long_uneven_blocks},
                 {"senders_change_their_minds", senders_change_their_minds},
                 {"show_hosts", show_hosts}};
    MPI_Init(&argc, &argv);
    join_job();
    const size_t words = larger(VECTOR, (size_t)size * LONG_BLOCK);
    in = allocate(words * sizeof *in);
    out = allocate(words * sizeof *out);
    for (size_t i = 0; i < words; i++)
        in[i] = word_of(rank, i);
    for (int i = 1; i < argc; i++) {
        int c = 0;
        while (c < COUNT(cases) && strcmp(argv[i], cases[c].name) != 0)
            c++;
        CHECK(c < COUNT(cases), "there is no case %s", argv[i]);
        cases[c].run();
    }
    free(in);
    free(out);
    MPI_Finalize();
    return 0;
}
