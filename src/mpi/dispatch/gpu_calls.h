/* Which calls go to a GPU-aware host. It moves long blocks between GPUs faster than staging does,
 * but all ranks must go there alike, and each knows only where its own buffers lie.
 *
 * So a rank notes the collectives in which it has staged a long buffer, and the ranks pool those
 * notes now and then, in a call that waits for all of them anyway. */
#pragma once

#include "mpi/comm/context.h"
#include "mpi/datatype/invocation.h"

/* Once for each call, if gpus.matter. Returns whether the fast path may take it. */
bool gpu_calls_admit(const arguments *a);

/* Why a call goes to the host, or NULL. It is asked before the call is described, with NULL, and
 * again afterwards. */
const char *gpu_calls_objection(context *x, const arguments *a, const invocation *v);
