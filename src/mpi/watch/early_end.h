/* Leaves what one rank knows when the job ends before MPI_Finalize. */
#pragma once

#include <stdbool.h>

/* `leave` may be called from any thread, but not from two at once. It is called now and then while
 * the job goes on, if `keeps_notes`, since nothing can be done about SIGKILL. */
void early_end_prepare(void (*leave)(const char *until, bool is_end), bool keeps_notes);
/* The job is about to end. Only the first call has an effect. */
void early_end(const char *until);
/* `leave` is not running once this returns, and never will. */
void early_end_cancel(void);
