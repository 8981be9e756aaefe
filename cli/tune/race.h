/* The candidates for one collective and size. In a round, each that is still running makes one
 * call, so candidates are compared by ratios of times that were taken moments apart. */
#pragma once

#include "select/link.h"
#include "select/preference.h"

enum { MOST_ENTRANTS = 48, FEWEST_ROUNDS = 3, MOST_ROUNDS = 256 };

typedef struct {
    preference preference;
    bool out; /* it takes no further part */
    int rounds;
    float seconds[MOST_ROUNDS];
} entrant;

/* The first entrant is the one to beat. */
typedef struct {
    collective collective;
    form form;
    size_t bytes;
    size_t count;
    int rounds, visits; /* a visit is a run of rounds */
    double spent;       /* seconds, with all that goes with the calls */
    entrant entrants[MOST_ENTRANTS];
} race;

/* Enters `auto`, the host, the node path and each algorithm. `ranks` gives the rank count and the
 * placement. NULL without memory; free it with free(). */
race *race_create(collective which, size_t bytes, const problem *ranks, const link_model *link);

/* The median of a's time over b's, and bounds that hold it about 19 times in 20. */
typedef struct {
    double low, median, high;
} ratio;

ratio compare_entrants(const entrant *a, const entrant *b);
double median_seconds(const entrant *e);
const entrant *race_leader(const race *r);

/* After a round: puts out those that cannot win. */
void race_thin_out(race *r);
/* Whether more rounds could tell more. */
bool race_is_open(const race *r);
/* Whether the entrant beats the first by more than the noise, and by enough to be worth a rule. */
bool beats_first(const race *r, const entrant *e);
