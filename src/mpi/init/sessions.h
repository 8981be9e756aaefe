/* Starts and stops Tutti in a program that has sessions and need not call MPI_Init.
 *
 * Opening a session is local, and a communicator may leave out ranks that never make one. So Tutti
 * starts only in a call that makes a communicator of the whole job. It stops with the process's
 * last session, where the hosts also need all ranks to come. */
#pragma once

#include "mpi/host/functions.h"

#include <stdbool.h>

#ifdef HAS_SESSIONS
/* After the host has opened one of the program's, and before it closes one. */
void sessions_note_opened(MPI_Session session);
void sessions_note_closing(void);
/* After MPI_Comm_create_from_group, and collective like it. Whether Tutti is to serve `made`. */
bool sessions_admit(MPI_Comm made);
/* Around the host's call that makes it. */
void sessions_begin_making(void);
void sessions_end_making(void);
#endif

/* After the host's MPI_Init and MPI_Finalize. If a session has started Tutti, they count as
 * another.
 */
void sessions_note_init(void);
void sessions_note_finalize(void);
