/* A GPU-aware host accepts buffers that the processor cannot read. Which buffers those are is a
 * local fact, and a runtime may be loaded at any time. So the whole job decides in MPI_Init. */
#pragma once

#include <stdbool.h>

/* Before the host's MPI_Init, which may load a runtime although there is no GPU. */
void gpus_note_runtimes(void);
/* At this rank. */
bool gpus_may_hold_buffers(void);
