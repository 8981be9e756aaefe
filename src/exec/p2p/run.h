/* Runs plans over point-to-point messages.
 *
 * A runner is one ordered channel among the ranks of a communicator. All ranks start the same runs
 * on it in the same order, and it works through them one at a time, so one tag serves them all.
 * MPI lets ranks start persistent requests in different orders, so each needs its own runner and
 * tag. Calls on one runner and its runs must not overlap in time. Only playing blocks. */
#pragma once

#include "algorithms/catalogue.h"
#include "core/call.h"
#include "exec/p2p/script.h"
#include "exec/p2p/transport.h"

typedef struct runner runner;
typedef struct run run;

/* `peers` is ranks + remote_ranks. NULL if memory ran out. */
runner *runner_create(transport *t, int peers);
/* After its runs are destroyed. */
void runner_destroy(runner *r);
/* Fails all its runs, now and later. */
void runner_break(runner *r, status why);
/* STATUS_DONE, or why it broke. */
status runner_failure(const runner *r);

/* Of the latest run, if that was an all-to-all in cells. */
traffic runner_traffic(const runner *r);

/* While it holds them, messages move as far as they can without any operands being combined. */
void runner_hold_reductions(runner *r, bool holds);

/* A whole call on packed buffers, while no run is pending. It sends the same messages as a run of
 * the same plan, and fails in the same ways, so ranks need not agree on which they use. */
status runner_play(runner *r, const script *s, const char *in, char *out, const reducer *how);

/* Copies the call, but not what it points to. The method must apply. NULL if memory ran out. */
run *run_create(runner *r, const call *c, const method *how);
/* Both go as far as they can, with earlier runs too, and return STATUS_PENDING until the run has
 * ended. Then it may be started again. A message that fails is reported at the end of its run. If a
 * message cannot even be posted, this run and all later ones fail at once. */
status run_start(run *x);
status run_advance(run *x);
/* In place of run_start, while no run is pending: plays the run's script, if its plan has come
 * before and can have one. Otherwise it does nothing, and returns STATUS_PENDING. */
status run_play(run *x);
/* Does no work: with many pending, advance one and ask the others. */
status run_status(const run *x);
/* Whether an advance would test the transport. */
bool run_awaits_messages(const run *x);
/* Where the problem shares memory, a pending run may be waiting for its caller to make a call on
 * the node path. This gives that call, or NULL. Advance the run meanwhile, and then say that it
 * ended. */
call *run_take_node_call(run *x);
void run_end_node_call(run *x, status outcome);
/* Not while it is pending. */
void run_destroy(run *x);
