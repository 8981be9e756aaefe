/* What a network's own library must do for a device. A plug-in is this folder, which keeps the
 * books, linked with one folder that defines these functions.
 *
 * Calls never overlap in time. A lack of any resource is STATUS_NO_MEMORY. */
#pragma once

#include "exec/offload/device.h"

typedef struct engine engine;
typedef struct engine_counter engine_counter;
typedef struct engine_window engine_window;

/* Each process gives each of its groups a number of its own, a context. */
enum { MOST_CONTEXTS = 1 << 16 };

/* Room for one trigger, and for one operation that goes at once. */
enum { SMALLEST_DEPTH = 2 };

/* A sender's signals go to an empty window of their own. */
enum { SIGNAL_SLOT = WINDOW_SLOTS };

typedef struct {
    uint32_t context; /* the receiver's */
    uint32_t sender;  /* its rank in the group */
    uint32_t slot;
} window_key;

typedef struct {
    unsigned char bytes[120];
} engine_address;

/* What decides whether a call can run on the device, and so must be equal on all ranks. */
typedef struct {
    char name[64];
    size_t largest_message;
    size_t atomic_elements[OPERATIONS][ELEMENTS];
} engine_abilities;

typedef struct {
    engine_address address;
    engine_abilities abilities;
    size_t depth;    /* operations that may wait or be under way at once */
    size_t counters; /* this process's share, each with a window or operations */
    /* Whether a signal that comes before its window is counted once that is exposed. */
    bool keeps_early_signals;
} engine_facts;

typedef struct {
    const device_operation *op; /* its counters, threshold and peer are given by what follows */
    engine_counter *when, *done;
    uint64_t threshold;
    int process;
    window_key key;
    uint32_t context; /* the sender's, for engine_next_failure */
} engine_operation;

/* Peers may set any of the MOST_CONTEXTS bytes of `alarms`. The facts are zero at first. */
engine *engine_open(const device_setup *setup, void *alarms, engine_facts *facts, error_text *why);
/* Returns how many contexts the engine can tell apart, or 0 and the reason. */
size_t engine_connect(engine *e, const engine_address *all, int processes, error_text *why);
/* Ends all traffic. Windows are hidden before this, and the last counters are freed after it.
 * Unless it `abandons` some, every operation has ended. */
void engine_stop(engine *e, bool abandons);
void engine_close(engine *e);

/* NULL if there is none to be had. */
engine_counter *engine_make_counter(engine *e);
/* Here `events` leaves out the failures. */
tally engine_read_counter(engine_counter *c);
/* Withdraws what waits for it, if the engine can. */
void engine_cancel(engine_counter *c);
/* Readies it for another use. It has counted so many events, and goes on from there. */
void engine_clear_counter(engine_counter *c, uint64_t events);
void engine_free_counter(engine_counter *c);

status engine_expose(engine *e, window_key key, const exposure *x, engine_counter *arrivals,
                     engine_window **exposed);
/* False if the window may still be there. */
bool engine_hide(engine_window *w);

/* All that count on one counter read from one region. */
status engine_post(engine *e, const engine_operation *o);
/* Sets one of that process's alarms, if it can be reached. */
void engine_alarm(engine *e, int process, uint32_t context);
/* Lets the engine work. True, with its context, for each operation that has failed. */
bool engine_next_failure(engine *e, uint32_t *context);

static inline char *address_at(position p)
{
    return p.region ? p.region->address + p.offset : NULL;
}
