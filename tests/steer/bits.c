/* bits [FORMS]: reduces numbers whose result depends on the order, and fails if an element's bits
 * change with the size, the first FORMS forms, or MPI_IN_PLACE. Prints a digest of the results. */
#include "support/job.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { ALL, TO_FIRST, TO_SECOND, TO_LAST, SCAN, EXSCAN, BLOCKS, SHARES, KINDS } kind;
typedef enum { SUM, FLOAT_SUM, ZEROS, OWN, PRODUCT, SUBJECTS } subject;

/* Inputs repeat with this period, so results must too. */
enum { PERIOD = 7, LONGEST = 9000, WIDEST = 2 * sizeof(double) };
static const size_t widths[SUBJECTS] = {8, 4, 8, 8, 16};
static MPI_Datatype types[SUBJECTS];
static MPI_Op ops[SUBJECTS];
static char *in, *out;

/* Neither associative nor commutative, whatever it claims. */
static void lean(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)right)[i] += ((double *)left)[i] / 2;
}

static void put(char *to, subject of, int place)
{
    uint64_t dice = (uint64_t)(rank * PERIOD + place + 1) * 0x9e3779b97f4a7c15u;
    dice = (dice ^ dice >> 31) * 0xbf58476d1ce4e5b9u;
    const double number = ldexp((double)(dice >> 11), -53 - (int)(dice >> 8 & 3));
    const double pair[] = {of == ZEROS ? (dice >> 40 & 1 ? 0.0 : -0.0) : number, 1 - number};
    const float narrow = (float)number;
    memcpy(to, of == FLOAT_SUM ? (const void *)&narrow : pair, widths[of]);
}

static int root_of(kind k)
{
    return k == TO_LAST ? size - 1 : k == TO_SECOND;
}

#define IN_FORM(Name, name, ...)                             \
    (form == 0   ? MPI_##Name(__VA_ARGS__, WORLD)            \
     : form == 1 ? MPI_I##name(__VA_ARGS__, WORLD, &request) \
                 : PERSISTENT_CALL(Name)(__VA_ARGS__, WORLD, MPI_INFO_NULL, &request))

static void issue(kind k, subject of, const void *from, int count, int form)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int counts[MAX_RANKS];
    for (int i = 0; i < size; i++)
        counts[i] = count;
    if (k == ALL)
        IN_FORM(Allreduce, allreduce, from, out, count, types[of], ops[of]);
    else if (k == SCAN)
        IN_FORM(Scan, scan, from, out, count, types[of], ops[of]);
    else if (k == EXSCAN)
        IN_FORM(Exscan, exscan, from, out, count, types[of], ops[of]);
    else if (k == BLOCKS)
        IN_FORM(Reduce_scatter_block, reduce_scatter_block, from, out, count, types[of], ops[of]);
    else if (k == SHARES)
        IN_FORM(Reduce_scatter, reduce_scatter, from, out, counts, types[of], ops[of]);
    else
        IN_FORM(Reduce, reduce, from, out, count, types[of], ops[of], root_of(k));
    if (form == 2)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == 2)
        MPI_Request_free(&request);
}

/* Returns whether this rank has a result. */
static bool reduce(kind k, subject of, int first, int count, int form, bool in_place)
{
    const bool has_result = k >= TO_FIRST && k <= TO_LAST ? rank == root_of(k) : true;
    char *const from = in_place && has_result ? out : in;
    for (int i = 0; i < count * (k >= BLOCKS ? size : 1); i++)
        put(from + (size_t)i * widths[of], of, (first + i % count) % PERIOD);
    doing("kind %d, subject %d, %d elements, form %d", k, of, count, form);
    issue(k, of, from == out ? MPI_IN_PLACE : in, count, form);
    return has_result && (k != EXSCAN || rank > 0);
}

static uint64_t compare(kind k, subject of, int forms)
{
    static const int counts[] = {1, 3, 100, 1100, LONGEST};
    unsigned char model[PERIOD * WIDEST] = {0};
    if (reduce(k, of, 0, PERIOD, 0, false))
        memcpy(model, out, PERIOD * widths[of]);
    for (int i = 0; i < COUNT(counts); i++)
        for (int form = 0; form < forms; form++) {
            const bool has_result = reduce(k, of, i, counts[i], form, (i + form + (int)of) % 2);
            for (size_t j = 0; has_result && j < (size_t)counts[i]; j++)
                CHECK(!memcmp(out + j * widths[of], model + ((size_t)i + j) % PERIOD * widths[of],
                              widths[of]),
                      "element %zu has other bits", j);
        }
    uint64_t digest = (uint64_t)rank * KINDS + k;
    for (size_t i = 0; i < sizeof model; i++)
        digest = (digest ^ model[i]) * 0x100000001b3u;
    return of == PRODUCT ? 0 : digest; /* some processors fuse a product's operations */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    in = allocate((size_t)size * LONGEST * WIDEST);
    out = allocate((size_t)size * LONGEST * WIDEST);
    MPI_Op own = user_op(lean, true);
    memcpy(types,
           (MPI_Datatype[]){MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX},
           sizeof types);
    memcpy(ops, (MPI_Op[]){MPI_SUM, MPI_SUM, MPI_MAX, own, MPI_PROD}, sizeof ops);
    uint64_t digest = 0;
    for (kind k = 0; k < KINDS; k++)
        for (subject of = 0; of < SUBJECTS; of++)
            digest += compare(k, of, argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1);
    MPI_Allreduce(MPI_IN_PLACE, &digest, 1, MPI_UINT64_T, MPI_BXOR, WORLD);
    if (rank == 0)
        printf("digest %016llx\n", (unsigned long long)digest);
    free(in);
    free(out);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
