/* The arithmetic of --compare. Like calls form a cell, and go to the two sides in turns. */
#pragma once

#include "diagnostics/ledger.h"

typedef enum { SIDE_TUTTI, SIDE_HOST, SIDES } compared_side;

/* The side for a communicator's call of this number. Each side gets half of any long run of calls,
 * in an order that follows no rhythm of the program's. */
compared_side side_for_call(uint64_t seed, uint64_t number);

/* A cell has one collective and one range of sizes, which spans two classes. */
enum { SIZE_RANGES = 33 };

static inline unsigned range_of_class(unsigned size_class)
{
    return (size_class + 1) / 2;
}

static inline size_t least_of_range(unsigned cell)
{
    return cell ? least_of_class(2 * cell - 1) : 0;
}

/* The calls of a turn meet one mood of the machine, so it is turns that vary independently. */
typedef struct {
    double turns, calls, seconds;
    double calls_squared, seconds_squared, products; /* summed over the turns */
    bool is_warm;
} side_samples;

/* What one rank has timed in one cell. All zeros is empty. */
typedef struct {
    side_samples sides[SIDES];
    double calls, seconds; /* all of them */
    struct {
        compared_side side;
        double calls, seconds;
    } turn; /* the latest, which is not yet in `sides` */
} cell_samples;

void samples_add(cell_samples *s, compared_side which, double seconds);

/* What a cell's calls would take if one side had them all. Ranks' projections add up. */
typedef struct {
    double calls, seconds[SIDES];
    double margin;                       /* holds the difference 19 times in 20 */
    double scarce_calls, scarce_seconds; /* of ranks with too few turns to tell */
} projection;

projection projection_of(const cell_samples *s);

/* All doubles, and summed over the ranks. */
typedef struct comparison {
    projection cells[COLLECTIVES][SIZE_RANGES];
    double set_up_seconds;   /* Tutti's own, in MPI_Init and in new communicators */
    double turnless_seconds; /* of blocking calls that Tutti served, and the host could not */
} comparison;

typedef enum { FASTER, SLOWER, NO_DIFFERENCE, TOO_SMALL, TOO_FEW, NOTHING_COMPARED } finding;

/* Its seconds are those of one rank, and so of the run. */
typedef struct {
    finding finding;
    double saved, uncertainty;
    double host_run; /* how long the run would take on the host alone */
    double compared_calls, scarce_calls;
} verdict;

/* `collective_seconds` is all that the ranks spent in collectives, waiting aside. */
verdict verdict_of(const comparison *c, int ranks, double run_seconds, double collective_seconds);
