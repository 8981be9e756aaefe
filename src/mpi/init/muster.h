/* The first meeting of the ranks, which cannot end if one of them has not loaded Tutti. */
#pragma once

/* A barrier over MPI_COMM_WORLD. If it lasts, a line names the likely cause, and it goes on. */
void muster(void);
