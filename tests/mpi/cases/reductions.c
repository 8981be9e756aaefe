/* The order and the arithmetic of reductions. */
#include "cases/cases.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#include <string.h>
#include <unistd.h>

/* The map x -> scale * x + shift. Composing such maps is associative but not commutative. */
typedef struct {
    unsigned scale, shift;
} map;

static map compose(map f, map g)
{
    return (map){f.scale * g.scale, f.scale * g.shift + f.shift};
}
static map map_of(int who, int i)
{
    return (map){value(who, 2 * i) | 1, value(who, 2 * i + 1)};
}

static void compose_all(void *in, void *inout, int *n, MPI_Datatype *type)
{
    map *left = in, *right = inout;
    (void)type;
    for (int i = 0; i < *n; i++)
        right[i] = compose(left[i], right[i]);
}

static void expect_composed(const char *what, const map *got, int ranks, int from, int n)
{
    for (int i = 0; i < n; i++) {
        map wanted = {1, 0};
        for (int who = 0; who < ranks; who++)
            wanted = compose(wanted, map_of(who, from + i));
        CHECK(got[i].scale == wanted.scale && got[i].shift == wanted.shift,
              "%s: element %d of %d was not combined in rank order", what, i, n);
    }
}

static void noncommutative_op(void)
{
    MPI_Op op = user_op(compose_all, false);
    MPI_Datatype type;
    MPI_Request request;
    MPI_Type_contiguous(2, MPI_UNSIGNED, &type);
    MPI_Type_commit(&type);
    EACH_LENGTH(n)
    {
        map *mine = scratch(size * n * sizeof(map)), *got = scratch(n * sizeof(map));
        for (int i = 0; i < size * n; i++)
            mine[i] = map_of(rank, i);
        for (int root = 0; root < size; root++)
            MPI_Reduce(mine, got, n, type, op, root, WORLD);
        expect_composed("reduce", got, size, 0, n);
        MPI_Scan(mine, got, n, type, op, WORLD);
        expect_composed("scan", got, rank + 1, 0, n);
        MPI_Reduce_scatter_block(mine, got, n, type, op, WORLD);
        expect_composed("reduce_scatter_block", got, size, rank * n, n);
        MPI_Allreduce(mine, got, n, type, op, WORLD);
        expect_composed("allreduce", got, size, 0, n);
        MPI_Ireduce(mine + 1, got, n - 1, type, op, size - 1, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == size - 1)
            expect_composed("ireduce", got, size, 1, n - 1);
    }
    MPI_Type_free(&type);
    MPI_Op_free(&op);
}

/* Scores tie often, and indexes fall as ranks rise: a tie goes to the lowest index, not rank. */
#define CHECK_MAXLOC(Score, type, n)                                                     \
    do {                                                                                 \
        struct {                                                                         \
            Score score;                                                                 \
            int index;                                                                   \
        } *mine = scratch(n * sizeof *mine), *got = scratch(n * sizeof *mine);           \
        for (int i = 0; i < n; i++) {                                                    \
            mine[i].score = value(rank, i) % 3 - 1;                                      \
            mine[i].index = size - rank;                                                 \
        }                                                                                \
        MPI_Allreduce(mine, got, n, type, MPI_MAXLOC, WORLD);                            \
        for (int i = 0; i < n; i++) {                                                    \
            int best = 0;                                                                \
            for (int who = 1; who < size; who++)                                         \
                best = value(who, i) % 3 >= value(best, i) % 3 ? who : best;             \
            CHECK(got[i].score == value(best, i) % 3 - 1 && got[i].index == size - best, \
                  #type ": element %d of %d is wrong", i, n);                            \
        }                                                                                \
    } while (0)

static void maxloc_padded(void)
{
    EACH_LENGTH(n)
    {
        CHECK_MAXLOC(short, MPI_SHORT_INT, n);
        CHECK_MAXLOC(long, MPI_LONG_INT, n);
        CHECK_MAXLOC(double, MPI_DOUBLE_INT, n);
        CHECK_MAXLOC(long double, MPI_LONG_DOUBLE_INT, n);
    }
}

static uint64_t wide_value(int who, int i)
{
    return value(who, i) * 0x9e3779b97f4a7c15u;
}

/* Reduces full-range values and compares with `combined`, an expression of a and b. The odd
 * length makes a library use both its vector loop and its scalar tail. */
#define CHECK_UNSIGNED(T, type, op, combined)                                        \
    do {                                                                             \
        T mine[1021], got[1021];                                                     \
        for (int i = 0; i < COUNT(mine); i++)                                        \
            mine[i] = (T)wide_value(rank, i);                                        \
        MPI_Allreduce(mine, got, COUNT(mine), type, op, WORLD);                      \
        for (int i = 0; i < COUNT(mine); i++) {                                      \
            unsigned long long a = (T)wide_value(0, i), b;                           \
            for (int who = 1; who < size; who++) {                                   \
                b = (T)wide_value(who, i);                                           \
                a = (T)(combined);                                                   \
            }                                                                        \
            CHECK(got[i] == a, "%s of %s: element %d is %llu, not %llu", #op, #T, i, \
                  (unsigned long long)got[i], a);                                    \
        }                                                                            \
    } while (0)

/* Beyond the standard: MPI is silent on overflow, but unsigned C arithmetic wraps. It does not
 * saturate. */
static void small_integer_wraparound(void)
{
    CHECK_UNSIGNED(uint8_t, MPI_UINT8_T, MPI_SUM, a + b);
    CHECK_UNSIGNED(uint8_t, MPI_UINT8_T, MPI_PROD, a * b);
    CHECK_UNSIGNED(unsigned short, MPI_UNSIGNED_SHORT, MPI_SUM, a + b);
    CHECK_UNSIGNED(unsigned short, MPI_UNSIGNED_SHORT, MPI_PROD, a *b);
    CHECK_UNSIGNED(unsigned, MPI_UNSIGNED, MPI_SUM, a + b);
}

#define CHECK_EXTREMES(T, type)                          \
    do {                                                 \
        CHECK_UNSIGNED(T, type, MPI_MIN, a < b ? a : b); \
        CHECK_UNSIGNED(T, type, MPI_MAX, a > b ? a : b); \
    } while (0)

static void unsigned_min_max(void)
{
    CHECK_EXTREMES(unsigned char, MPI_UNSIGNED_CHAR);
    CHECK_EXTREMES(unsigned short, MPI_UNSIGNED_SHORT);
    CHECK_EXTREMES(unsigned, MPI_UNSIGNED);
    CHECK_EXTREMES(unsigned long, MPI_UNSIGNED_LONG);
    CHECK_EXTREMES(uint64_t, MPI_UINT64_T);
}

/* Buffers have only the alignment that their element needs, and it differs between ranks. */
static void unaligned_buffers(void)
{
    EACH_LENGTH(n)
    for (int skew = 1; skew <= 3; skew++) {
        int from = skew + rank, to = 2 * skew + 3 * rank;
        int *ints = fill(blank_ints(from + n) + from, 1, rank, 0, n);
        int *sums = blank_ints(to + n) + to;
        unsigned char *bytes = (unsigned char *)scratch(from + n) + from;
        unsigned char *mixed = (unsigned char *)scratch(to + n) + to;
        for (int i = 0; i < n; i++)
            bytes[i] = (unsigned char)value(rank, i);

        MPI_Allreduce(ints, sums, n, MPI_INT, MPI_SUM, WORLD);
        expect_sum("allreduce", sums, 1, 0, size, 0, n);
        MPI_Allreduce(bytes, mixed, n, MPI_BYTE, MPI_BXOR, WORLD);
        MPI_Bcast(bytes, n, MPI_BYTE, 0, WORLD);
        for (int i = 0; i < n; i++) {
            for (int who = 0; who < size; who++)
                mixed[i] ^= (unsigned char)value(who, i);
            CHECK(mixed[i] == 0, "bxor: byte %d of %d is wrong", i, n);
            CHECK(bytes[i] == (unsigned char)value(0, i), "bcast: byte %d is wrong", i);
        }
    }
}

static void expect_same_everywhere(const void *data, int bytes)
{
    for (int who = 1; rank == 0 && who < size; who++)
        MPI_Send(data, bytes, MPI_BYTE, who, 1, WORLD);
    if (rank == 0)
        return;
    void *const theirs = scratch(bytes);
    MPI_Recv(theirs, bytes, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    CHECK(!memcmp(theirs, data, bytes), "%d bytes differ from rank 0's", bytes);
}

/* Terms so unlike in size that another order of addition changes the last bits. */
static double term(int who, int i)
{
    return (1 + value(who, i)) / 3.0 / (1 << value(i, who) % 30);
}

/* All ranks must get the same bits. Beyond the standard: so must repeats, whoever arrives last. */
static void bitwise_allreduce(void)
{
    EACH_LENGTH(n)
    {
        int bytes = n * sizeof(double);
        double *mine = scratch(bytes), *first = scratch(bytes), *again = scratch(bytes);
        for (int i = 0; i < n; i++)
            mine[i] = term(rank, i);
        MPI_Allreduce(mine, first, n, MPI_DOUBLE, MPI_SUM, WORLD);
        expect_same_everywhere(first, bytes);
        for (int i = 0; i < n; i++) {
            double sum = 0;
            for (int who = 0; who < size; who++)
                sum += term(who, i);
            CHECK(first[i] > sum * (1 - 1e-13) && first[i] < sum * (1 + 1e-13), "sum %d is off", i);
        }
        for (int repeat = 1; repeat <= 12; repeat++) {
            usleep(rank == repeat % size ? 2000 : 0);
            MPI_Allreduce(mine, again, n, MPI_DOUBLE, MPI_SUM, WORLD);
            CHECK(!memcmp(first, again, bytes), "repeat %d of %d doubles differs", repeat, n);
        }
    }
}

#ifdef MPIX_C_FLOAT16
/* A whole number up to 256, which both formats hold exactly. */
static uint16_t as_16_bits(int number, bool is_bfloat)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)number}, sizeof bits);
    return (uint16_t)(is_bfloat ? bits >> 16 : number ? (bits - ((127 - 15) << 23)) >> 13 : 0);
}

static void reduce_16_bits(MPI_Datatype type, bool is_bfloat)
{
    EACH_LENGTH(n)
    {
        uint16_t *const mine = scratch(2 * n), *const sums = scratch(2 * n),
                        *const most = scratch(2 * n);
        for (int i = 0; i < n; i++)
            mine[i] = as_16_bits(value(rank, i) % 8, is_bfloat);
        MPI_Allreduce(mine, sums, n, type, MPI_SUM, WORLD);
        MPI_Scan(mine, most, n, type, MPI_MAX, WORLD);
        for (int i = 0; i < n; i++) {
            int sum = 0, largest = 0;
            for (int who = 0; who < size; who++) {
                sum += value(who, i) % 8;
                largest = who <= rank && value(who, i) % 8 > largest ? value(who, i) % 8 : largest;
            }
            CHECK(sums[i] == as_16_bits(sum, is_bfloat), "sum %d is %04x", i, sums[i]);
            CHECK(most[i] == as_16_bits(largest, is_bfloat), "maximum %d is %04x", i, most[i]);
        }
    }
}

static void sixteen_bit_floats(void)
{
    reduce_16_bits(MPIX_C_FLOAT16, false);
#if defined(MPIX_BFLOAT16)
    reduce_16_bits(MPIX_BFLOAT16, true);
#elif defined(MPICH_NUMVERSION)
    const MPI_Datatype intels_bfloat = 0x4c000247; /* its MPIX_C_BF16 */
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    if (strstr(version, "Intel(R) MPI"))
        reduce_16_bits(intels_bfloat, true);
#endif
}
#endif

const test_case reductions[] = {
#ifdef MPIX_C_FLOAT16
    CASE(sixteen_bit_floats, 1),
#endif
    CASE(noncommutative_op, 1),
    CASE(maxloc_padded, 1),
    CASE(small_integer_wraparound, 1),
    CASE(unsigned_min_max, 1),
    CASE(unaligned_buffers, 1),
    CASE(bitwise_allreduce, 1),
    {0},
};
