/* Finds out whether the job's buffers may lie on a GPU, and whether the host would accept them. */
#pragma once

#include <stdbool.h>

/* Before the host's MPI_Init, which may load a runtime although there is no GPU. */
void gpus_note_runtimes(void);
/* Collective over the job. Sets `gpus`. */
void gpus_survey(void);
