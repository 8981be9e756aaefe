/* MPI's waits and tests, for arrays in which some requests are Tutti's. To the host, those look
 * inactive. Each function returns an MPI error code. */
#pragma once

#include "base/basics.h"

#include <mpi.h>

/* Whether these functions are needed. If not, the host's own call does all. */
bool completion_is_needed(int count, const MPI_Request *handles);

typedef enum {
    WAIT,
    TEST,
    LOOK, /* as MPI_Request_get_status does: it leaves the requests as they are */
} completion;

/* A wait ignores `done`. */
int complete_one(completion how, MPI_Request *handle, int *done, MPI_Status *result);
int complete_all(completion how, int count, MPI_Request *handles, int *done, MPI_Status *results);
int complete_any(completion how, int count, MPI_Request *handles, int *which, int *done,
                 MPI_Status *result);
int complete_some(completion how, int count, MPI_Request *handles, int *ended, int *which,
                  MPI_Status *results);
