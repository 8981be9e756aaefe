/* The state of queues and offloads, for the files that run them. */
#pragma once

#include "exec/offload/lower.h"
#include "exec/offload/offload.h"
#include "exec/p2p/schedule.h"

#include <sys/queue.h>

/* Everything between this rank and one peer, since the queue was joined. */
typedef struct {
    counter *signals_in, *signals_out;
    uint64_t sends, receives; /* that have been given their turn */
    uint32_t slots_in_use;
} peer_link;
_Static_assert(WINDOW_SLOTS <= 32, "each slot needs a bit");

struct offload_queue {
    device *device;
    const device_functions *functions;
    device_group *group;
    int ranks;
    peer_link *links; /* by rank, from the first offload */
    schedule_cache schedules;

    /* The pending offloads, in order. Those before `waiting` are active. */
    TAILQ_HEAD(, offload) pending;
    offload *waiting;
    offload *posting; /* the newest active one, if some of it is not yet posted */
    size_t active, staged_bytes;
    status broken; /* STATUS_DONE, or why the queue is out of step with its peers */
};

typedef enum { HELD_BACK, POSTING, POSTED, RETIRED } posting_stage;

typedef struct {
    posting_stage stage;
    uint64_t base; /* the turn of the program's first transfer in this direction with this peer */
    counter *done, *gate;
    window *window;
    size_t dependents; /* not yet retired */
    size_t reserved;   /* triggers */

    /* How far posting has come, in case the device asks for another try. */
    counter *when;
    uint64_t threshold;
    bool gated, computed;
    size_t prerequisites_seen, fragments_posted;
} instruction_state;

typedef enum { USED_IN_PLACE, ATTACHED, STAGED } residence;

typedef struct {
    residence residence;
    region region; /* unless it is used in place, by the processor alone */
    buffer buffer;
} placed_area;

struct offload {
    offload_queue *queue;
    call call;
    program program;
    status status, outcome;
    TAILQ_ENTRY(offload) link;

    placed_area areas[AREAS];
    size_t first_unposted, first_unretired, posted_end;
    instruction_state states[];
};

/* stage.c. Placing takes the inputs, or leaves nothing behind. Releasing delivers the outputs. */
status place_areas(offload *x);
void release_areas(offload *x, bool deliver);

/* post.c and retire.c: STATUS_DONE if anything got done, STATUS_PENDING if not, or a failure. */
status post_instructions(offload *x);
status retire_instructions(offload *x);
