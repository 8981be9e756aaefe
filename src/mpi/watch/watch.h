/* What the options that watch calls keep for a communicator, and their way of comparing notes:
 * agreements, which are allreduces that nobody need wait for, on tags of their own. */
#pragma once

#include "mpi/comm/context.h"

#include <sys/queue.h>

typedef enum { LINE_CHECKS, LINE_ARRIVALS, LINES } watch_line;

typedef struct watch {
    context *context;
    int rank, ranks; /* through both groups of an intercommunicator */
    address *members;
    messenger lines[LINES];
    char name[MPI_MAX_OBJECT_NAME + 32];
    const char *label; /* the name, as the report keeps it */
    uint64_t calls, counted_calls, next_naming;
    struct arrivals *arrivals; /* not yet compared, or NULL */
    double last_timed;         /* when the latest call that was timed ended */
    struct {
        bool is_dense;
        uint64_t calls;
        double time;
    } stream;                          /* of calls, when it was last looked at */
    size_t batch;                      /* how many the latest had room for */
    uint64_t seed, turns[COLLECTIVES]; /* agreed: what --compare deals the calls by */
    struct repeat *repeats;            /* or NULL */
    size_t users;                      /* the communicator, and each agreement */
    LIST_ENTRY(watch) link;
} watch;

/* `farewell` is called when a watched communicator is freed, or else by watches_end. */
void watches_start(void (*farewell)(watch *, bool finalizing));
/* Made on first use, without communication. NULL for a rank that is alone. */
watch *watch_of(context *x);
/* Reads the communicator's name again. */
void watch_rename(watch *w);
void watches_end(void);

typedef struct agreement {
    watch *watch;
    call call;
    run *run;
    /* Called with the progress lock, and may free the agreement. The data is valid if `well`. */
    void (*ended)(struct agreement *, bool well);
    TAILQ_ENTRY(agreement) link;
} agreement;

/* Combines the data in place. All ranks start the same agreements on a line in the same order. Both
 * need the progress lock. */
void agreement_start(agreement *t, watch *w, watch_line line, void *data, size_t bytes,
                     const reducer *merge);
void agreements_advance(void);
bool agreements_are_pending(void);
