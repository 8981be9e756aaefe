/* Tutti's work that is under way, and the locks around it. progress.h keeps it moving.
 *
 * No lock is held while that work runs, since it may call the program's code. A thread *enters* a
 * piece of work instead, and one that finds it entered goes on its way. */
#pragma once

#include "base/basics.h"

#include <sys/queue.h>

typedef struct pending {
    /* Called once the hook has entered the work. It never blocks, and leaves the work. */
    void (*advance)(struct pending *);
    bool is_entered, is_listed;
    TAILQ_ENTRY(pending) link;
} pending;

/* This lock is held only for a few instructions, and for no call to the host. */
void pending_lock(void);
void pending_unlock(void);
/* Both need that lock. Work that has more to do stays with the hook. */
bool pending_enter(pending *p);
void pending_leave(pending *p, bool has_more);

/* This lock guards --check, --timeout and --report, whose work runs none of the program's code. */
void progress_lock(void);
void progress_unlock(void);
/* Has every advance call this function, with that lock. */
void pending_keep_watch(void (*function)(void));

bool progress_has_work(void);
/* Gives up to so many pieces of work a turn, unless this thread is already at one. */
void pending_advance(size_t most);
/* What the hook does, also for the host's calls that may not reach it. */
void progress_nudge(void);
void pending_drop_all(void);
