/* The node path: collectives among ranks that share a pool. */
#pragma once

#include "call/call.h"
#include "node/team.h"

/* From agreed facts alone: whether the node path takes a blocking call. */
bool node_serves(const problem *x);
status node_run(team *t, const call *c);
