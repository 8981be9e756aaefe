/* The run that a runner is working on: a window that slides over its rounds. */
#pragma once

#include "exec/p2p/node_call.h"
#include "exec/p2p/schedule.h"

enum { WINDOW_ROUNDS = 8 };

typedef enum { UNSTARTED, UNDER_WAY, ARRIVED, ENDED } stage;

typedef struct {
    stage stage;
    char *temporary;
    size_t unused; /* of a receive's room */
    size_t moved;  /* of a message that the runner cuts, by earlier segments */
    bool has_more; /* segments to come after the present one */
} step_state;

/* All zeros but the workspace's transport and counts is idle. Its arrays are kept. */
typedef struct {
    workspace workspace;
    schedule *schedule;
    buffer scratch;
    size_t scratch_bytes;
    status outcome; /* the first message that failed */

    size_t first, end; /* the steps in the window; all before it have ended */
    size_t round_ends[WINDOW_ROUNDS], rounds_left, rounds_entered; /* a ring */
    size_t segment; /* or 0: see plan_leaves_segments */
    bool more_rounds, is_paced;
    bool holds_reductions, has_held; /* see runner_hold_reductions */

    size_t room;        /* of each array; a power of two */
    step_state *states; /* a ring, by step number */
    transport_request *requests;
    size_t *request_steps, *unused, request_count;
    size_t under_way[2]; /* of those, the receives and the sends */

    enum { NO_NODE_CALL, NODE_CALL_READY, NODE_CALL_TAKEN } node_stage;
    size_t node_step;
    node_call node_call;
} execution;

void execution_begin(execution *f, schedule *s, const call *c);
/* STATUS_DONE when every step has ended; see `outcome` then. After a failure, only execution_free.
 */
status execution_advance(execution *f);
/* Ends the node call that was taken. It fails as execution_advance does. */
status execution_end_node_call(execution *f, status outcome);
void execution_abandon(execution *f);
void execution_free(execution *f);
