/* One case for each kind of fault that users have met in MPI libraries, and the data they use. */
#pragma once

#include "support/job.h"

typedef struct {
    const char *name;
    void (*run)(void);
    int fewest_ranks;
} test_case;

#define CASE(function, fewest_ranks)      \
    {                                     \
#function, function, fewest_ranks \
    }

/* The topics, a file each. An entry with no name ends them. */
extern const test_case datatypes[], arguments[], errors[], reductions[], communicators[],
    progress[], requests[], sleeping[], lifetimes[], large[], liberties[], room[], callbacks[],
    waits[], footprint[], mismatches[];
void inside_finalize(void);

extern bool has_threads;

/* Ints per rank: eager, rendezvous and pipelined. All are multiples of 3. */
enum { LENGTHS = 3 };
extern const int lengths[LENGTHS];
#define EACH_LENGTH(n) for (int k_ = 0, n; k_ < LENGTHS && (n = lengths[k_]); k_++)

/* Buffers begin blank, between guards. Releasing them, as the end of a case does, checks those. */
enum { BLANK = 0x5a5a5a5a };
void *scratch(size_t bytes);
int *blank_ints(size_t n);
void release_buffers(void);

/* Element i of a rank's data, which any rank can work out. Below 2^20, so that sums fit. */
static inline int value(int who, size_t i)
{
    const uint32_t x = (uint32_t)i * 2654435761U + (uint32_t)(who + 1) * 40503U;
    return (int)((x ^ x >> 15) * 2246822519U >> 12);
}

/* Stores n of a rank's elements, beginning with element `from`, in every stride-th int. */
int *fill(int *data, int stride, int who, size_t from, size_t n);
int *my_ints(size_t n);

/* Every stride-th int holds a sum over the ranks from `first` to before `end`, or one rank's
 * data, or a block from each rank in turn. The ints between are still blank. */
void expect_sum(const char *what, const int *data, int stride, int first, int end, size_t from,
                size_t n);
void expect(const char *what, const int *data, int stride, int who, size_t from, size_t n);
void expect_blocks(const char *what, const int *data, int stride, size_t from, size_t n);

/* Broadcasts, gathers, exchanges and sums real data. Stray messages left earlier show up here. */
void exercise(MPI_Comm comm, int n);

MPI_Datatype int_run(int n);
/* Consumes a derived type and returns it committed, with new bounds counted in ints. */
MPI_Datatype rebound(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent);

/* Four descriptions of the same signature, n ints. TRIPLES needs n to be a multiple of 3. */
enum { PLAIN, TRIPLES, WHOLE, SPACED, DESCRIPTIONS };
typedef struct {
    MPI_Datatype type;
    int count, stride;
} description;

description describe(int kind, int n);
void forget(description l);

/* A user's sum for any type whose elements hold one int each, wherever that int lies. */
void add_lone_ints(void *in, void *inout, int *n, MPI_Datatype *type);
/* The same for SPACED ints. It does not consult the datatype, whose handle may have been freed. */
void add_spaced_ints(void *in, void *inout, int *n, MPI_Datatype *type);
