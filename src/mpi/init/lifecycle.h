/* Starts Tutti after the host has started, and arranges for it to stop in MPI_Finalize. */
#pragma once

/* Before the host starts. */
void lifecycle_prepare(void);
/* Takes and returns the outcome of the host's MPI_Init. */
int lifecycle_start(int code);
