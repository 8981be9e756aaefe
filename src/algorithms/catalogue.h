/* Every algorithm, and methods: algorithms with values for their parameters. */
#pragma once

#include "base/text.h"
#include "core/problem.h"
#include "plan/plan.h"

typedef enum {
    PARAMETER_RADIX,
    PARAMETER_FANOUT,
    PARAMETER_WINDOW,
    PARAMETER_SEGMENT, /* bytes; 0: one piece */
    PARAMETER_SLICE,   /* bytes of a vector or a block that pass through a node at once; 0: all */
    PARAMETER_CELL,    /* bytes of the longest block that travels with others; see plan.h */
    /* These two are not in plans. */
    PARAMETER_FRAGMENT,  /* bytes of a transfer, on a device or in shared memory; 0: automatic */
    PARAMETER_THRESHOLD, /* bytes of the shortest block that goes by single copy */
    PARAMETERS
} parameter;

typedef struct {
    const char *name;
    size_t least, most;
    bool is_bytes;
} parameter_range;

extern const parameter_range parameter_ranges[PARAMETERS];

/* When an algorithm applies. The test looks only at agreed facts. */
typedef struct {
    const char *text;
    bool (*holds)(const problem *);
} condition;

typedef struct task task;
typedef void builder(plan *p, const task *x);

typedef struct setting setting;
typedef struct estimate estimate;
typedef estimate formula(const setting *s);

typedef struct algorithm {
    collective collective;
    const char *name;
    builder *build; /* of its plan; NULL if it has steps in shared memory, or envelopes */
    formula *cost;
    const struct shm_steps *steps;
    int number; /* Open MPI's, or 0 */
    struct {
        bool taken;
        size_t preset;
    } parameters[PARAMETERS];
    const condition *when; /* NULL: always */
    bool between_groups;   /* for intercommunicators, and only for them */
    /* Can be lowered to a triggered device. With segment=0 its plans then have no STEP_REDUCE, and
     * copies only before or after all transfers. The trees end even if run a step at a time. */
    bool on_device;
    bool uses_envelopes; /* see exec/neighbor/exchange.h */
    /* Works in two levels: within each node, and between the nodes' leaders. */
    bool by_node;
    const struct algorithm *between_nodes; /* what the leaders run, if it is in the catalogue */
    const struct algorithm *carrier;       /* of its cells, if short blocks travel in such */
} algorithm;

/* The descriptors, such as BCAST_binomial. Each stands beside its code. */
#define X(descriptor) extern const algorithm descriptor;
#include "algorithms/catalogue.def"
#undef X

enum {
#define X(descriptor) PLACE_OF_##descriptor,
#include "algorithms/catalogue.def"
#undef X
    ALGORITHMS
};

extern const algorithm *const catalogue[ALGORITHMS + 1]; /* ends with NULL */

#define FOR_EACH_ALGORITHM(a) \
    for (const algorithm *const *a##_place = catalogue, *a; (a = *a##_place); a##_place++)

/* A collective's algorithms stand together. */
const algorithm *const *first_algorithm_of(collective which);

#define FOR_EACH_ALGORITHM_OF(which, a)                                     \
    for (const algorithm *const *a##_place = first_algorithm_of(which), *a; \
         (a = *a##_place) && a->collective == (which); a##_place++)

#define FOR_EACH_PLANNER(a) \
    FOR_EACH_ALGORITHM (a)  \
        if (a->build)

/* Ignores letter case. An error lists the collectives. */
bool parse_collective(const char *name, collective *result, error_text *why);

/* These ignore letter case, and give NULL if there is none. */
const algorithm *algorithm_named(collective which, const char *name);
const algorithm *algorithm_numbered(collective which, int open_mpi_number);
bool algorithm_takes(const algorithm *a, parameter which);
bool algorithm_applies(const algorithm *a, const problem *x);

typedef struct {
    const algorithm *algorithm;
    size_t value[PARAMETERS]; /* 0 for those that it does not take */
    bool on_device;           /* on=device, not on=p2p */
    bool adapts; /* in shared memory: it is only a first guess, which timings may correct */
} method;

/* With every parameter at its default. */
method method_of(const algorithm *a);
bool methods_equal(const method *a, const method *b);

/* Reads "name" or "name:key=value,...", in any letter case. Open MPI's number will do as a name. */
bool method_parse(collective which, const char *text, method *result, error_text *why);

typedef struct {
    char text[160];
} method_text;

/* What method_parse reads back. */
method_text method_format(const method *how);

/* Adds the next round to a plan that began empty, and says whether more follow. A round may be
 * empty. The method must apply to the problem. Check p->failed afterwards. */
bool plan_next_round(plan *p, const problem *x, const method *how);
