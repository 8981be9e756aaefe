/* A GPU-aware host accepts buffers that the processor cannot read. Which buffers those are is a
 * local fact, and a runtime may be loaded at any time. So the whole job decides in MPI_Init. */
#pragma once

/* Before the host's MPI_Init, which may load a runtime although there is no GPU. */
void gpus_note_runtimes(void);
/* Collective over the world. Why every call must go to the host, or NULL. */
const char *gpus_objection(void);
