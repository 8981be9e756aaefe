/* --check: compares each call among its ranks, and ends the job if they disagree. */
#pragma once

#include "mpi/datatype/arguments.h"
#include "mpi/watch/watch.h"

/* Whether the arguments make sense on their own. If not, the call fails and is not compared. */
bool check_is_valid(const context *x, const arguments *a);
/* Waits for the verdict, unless the call is a nonblocking one. */
void check_call(watch *w, const arguments *a);
/* Tells ranks that go on calling that this one will not. */
void check_leaving(watch *w, bool finalizing);
