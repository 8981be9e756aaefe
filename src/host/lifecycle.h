/* Starts Tutti after the host has started, and arranges for it to stop in MPI_Finalize. */
#pragma once

/* Before the host starts. Ends the process if the program has loaded another MPI than Tutti's. */
void lifecycle_prepare(void);
/* Takes and returns the outcome of the host's MPI_Init. */
int lifecycle_start(int code);
