/* --timeout: names the ranks that a stuck collective is waiting for. */
#pragma once

#include "mpi/watch/watch.h"

/* Names an open call. 0 is none. */
typedef uint64_t ticket;

/* Both are collective over the world. */
void timeout_start(void);
void timeout_stop(void);

/* The watch's latest call. */
ticket timeout_enter(const watch *w, collective which, form shape);
/* A persistent request counts its starts on its own context. */
void timeout_prepare_starts(const context *own);
ticket timeout_enter_start(const context *own, collective which);
/* Leaving twice does no harm. */
void timeout_leave(ticket t);
/* Before its tags go to another communicator. */
void timeout_forget(const watch *w);

/* From every wait, with the progress lock. */
void timeout_advance(void);
