/* One collective with real data on all its ranks, and what MPI says that each must end up with. */
#pragma once

#include "algorithms/catalogue.h"
#include "core/call.h"

typedef enum {
    SUM_OF_INTEGERS,
    CHAIN_OF_MAPS, /* a user's operation that does not commute */
    SUM_OF_DOUBLES /* of mixed magnitudes, so that the order shows. It has no expected result */
} reduction;

typedef struct {
    collective collective;
    int ranks, remote_ranks, root; /* between groups, the root is in the first */
    size_t bytes;                  /* rounded down to 8 in a reduction; scales uneven blocks */
    bool in_place;
    reduction reduction;
    uint64_t gaps; /* bits 2p and 2p + 1: process p's input and output are not packed */
    uint64_t seed;
} trial;

/* Processes are the ranks of the first group, then those of the second. */
typedef struct {
    call call;
    reducer reducer;
    size_t *in_starts, *out_starts;
    size_t in_bytes, out_bytes; /* packed */
    char *input, *expected;     /* packed */
    size_t input_bytes, input_offset, expected_bytes;
} part;

/* Seeded, and advances the seed. */
uint64_t draw(uint64_t *seed);
trial random_trial(collective which, int ranks, size_t most_bytes, uint64_t *seed);
/* Segments and fragments are up to some 40 times smaller than `bytes`. */
method random_method(const algorithm *a, size_t bytes, uint64_t *seed);

/* Without data. It is enough for algorithm_applies, but has no starts. */
problem trial_problem(const trial *t, int process);
int process_of_peer(const trial *t, int process, int peer);

part *part_create(const trial *t, int process);
/* Writes the input again, and spoils the output. */
void part_reset(part *p);
bool part_is_right(const part *p);
uint64_t part_digest(const part *p);
void part_free(part *p);
