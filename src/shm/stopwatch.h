/* Takes a call's way from the chooser, and times the call when that asks for it: from the last
 * rank's start to the last rank's end, so that waiting for late ranks does not count. */
#pragma once

#include "shm/chooser.h"
#include "shm/flow.h"

typedef struct {
    contest *contest; /* NULL unless this call is timed */
    contest_kind kind;
    uint64_t started, paused;
} stopwatch;

/* Replaces the flow's way. The kind's permissions must have been set. */
void stopwatch_start(stopwatch *w, flow *f, const channel_call *k, collective which);

/* Around the times in which a rank computes, with the call under way. */
void stopwatch_pause(stopwatch *w);
void stopwatch_resume(stopwatch *w);

void stopwatch_stop(stopwatch *w, const flow *f, const channel_call *k);
