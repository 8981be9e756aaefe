/* A device runs operations when counters reach thresholds, with no help from the rank that posted
 * them. This is all that a device must supply, so a plug-in needs no other header of
 * src/exec/offload.
 *
 * Only `connect` may wait for another rank. Calls on one group never overlap in time; calls on
 * different groups may. A function that returns STATUS_PENDING did nothing, set no result, and is
 * called again later. */
#pragma once

#include "base/status.h"
#include "base/text.h"
#include "core/kernels/reduce.h"
#include "shm/pool.h"

#include <stdatomic.h>

typedef struct device device;
typedef struct device_group device_group; /* the ranks of one communicator */
typedef struct counter counter;
typedef struct window window;

/* Each rank makes an address, the host gathers them, and each rank connects with all of them. */
typedef struct {
    unsigned char bytes[128];
} device_address;

typedef struct {
    uint64_t words[2];
} group_address;

typedef struct {
    pool *pool;      /* the node's, or NULL */
    int process;     /* the place of this process's address among all */
    int local_ranks; /* the job's processes on this node, which may share a network card */
} device_setup;

/* Equal on all ranks once connected, except for the triggers. */
typedef struct {
    size_t largest_message, largest_atomic;
    size_t fragments;         /* the most that a buffer may be cut into */
    size_t triggers;          /* how many may wait at once, over all groups */
    size_t smallest_attached; /* a smaller buffer is staged. SIZE_MAX: every buffer is */
    size_t largest_staged;    /* the largest buffer that can be staged */
    bool seeds;               /* windows may have a seed */
    bool aligns;              /* an accumulate's elements must lie at multiples of their size */
    bool spans_nodes;
} device_limits;

/* Memory that operations can reach. */
typedef struct {
    char *address;
    size_t bytes;
    uint64_t handle; /* the device's, if it allocated the region; otherwise 0 */
} region;

typedef struct {
    const region *region;
    size_t offset;
} position;

typedef struct {
    uint64_t events;   /* those that failed included */
    uint64_t failures; /* at least 1 if any failed */
} tally;

/* A window's key is its group, the one rank that may write to it, and a slot, so a sender can name
 * it before it is exposed. With a context that the receiver chose for the group and sent on its
 * card, that fits 32 bits. No operation reaches a window before it is exposed. */
enum { WINDOW_SLOTS = 32 };

typedef struct {
    int sender;
    unsigned slot;
    position at;
    size_t bytes;
    counter *arrivals; /* counts each put or accumulate that has landed */
    bool accumulates;
    /* If there is a seed, an accumulate combines with it and not with the window's old contents,
     * which saves copying it there first. It is the window itself or does not overlap it. */
    position seed;
    bool seed_is_right; /* the right operand; otherwise the left */
} exposure;

typedef enum {
    ACTION_PUT,
    ACTION_ACCUMULATE,
    ACTION_SIGNAL, /* adds 1 to the peer's counter of signals from this rank */
    ACTION_ADD,    /* nothing but the 1 that every action adds to `done` */
} action;

typedef struct {
    action action;
    counter *when; /* NULL: at once. For an add, never the same as `done` */
    uint64_t threshold;
    counter *done; /* counts the operation when its data has landed */
    int peer;

    unsigned slot;
    position from;
    size_t window_offset, bytes;
    bool fills_window;
    operation operation;
    element element;
} device_operation;

typedef struct {
    /* NULL, with the reason, if this process cannot have the device. */
    device *(*open)(const device_setup *, device_address *mine, error_text *why);
    bool (*connect)(device *, const device_address *addresses, int processes, error_text *why);
    void (*close)(device *);
    /* How many elements one accumulate may have. 0 if the device lacks the operation. */
    size_t (*atomic_elements)(const device *, operation, element);

    /* NULL if there is no room. Groups are connected only if all their ranks could join. */
    device_group *(*join)(device *, int rank, int ranks, group_address *mine);
    void (*connect_group)(device_group *, const group_address *addresses);
    /* Local. This rank's operations have ended, but its peers' may not have. */
    void (*leave)(device_group *);
    /* After a failure: tells the peers, needing no memory for it, and closes this rank's windows.
     * Then regions are given back and the group is left, and nothing else is called. What is under
     * way may still use the group's memory, so the device keeps that until it is closed. */
    void (*fail)(device_group *);

    status (*allocate)(device_group *, size_t bytes, region *);
    void (*free)(device_group *, const region *);

    status (*make_counter)(device_group *, counter **);
    /* Counts the peer's signals since the group was joined, and belongs to the group. */
    status (*signal_counter)(device_group *, int peer, counter **);
    tally (*read_counter)(device_group *, counter *);
    /* Once nothing counts on it or waits for it. */
    void (*free_counter)(device_group *, counter *);

    status (*expose)(device_group *, const exposure *, window **);
    void (*hide)(device_group *, window *);
    /* A device either passes a failure that `when` has counted on to `done` and to the peer, or
     * reports it from `progress`. */
    status (*post)(device_group *, const device_operation *);
    /* Follows every batch of posts, and is called while the rank waits. False once the group
     * cannot go on, as when a peer has called `fail`. */
    bool (*progress)(device_group *);
} device_functions;

/* All that a plug-in exports. */
__attribute__((visibility("default"))) extern const device_functions tutti_device;

/* The first member of each device's own structure. */
struct device {
    const device_functions *functions;
    device_limits limits;
    atomic_size_t triggers_reserved; /* 0 at first, and not the device's concern */
};
