/* A long, packed buffer on a GPU, staged a chunk at a time while its call is under way. Each read
 * asks for the next chunk ahead, and what is written leaves behind the writer, so the GPU's copies
 * overlap the call's own. Only what the call reads is fetched, and only what it writes is stored.
 *
 * One thread must use it throughout, since a driver orders only each thread's copies. */
#pragma once

#include "core/buffer.h"
#include "mpi/gpu/place.h"

/* A chunk takes a PCIe link several times as long as a copy takes to start. */
#define GPU_CHUNK_BYTES (512 * KiB)

typedef struct gpu_pipeline gpu_pipeline;

/* `staging` has room for all the bytes. NULL without memory. */
gpu_pipeline *gpu_pipeline_open(const gpu_place *place, char *address, size_t bytes, char *staging);
/* Reads and writes through the pipeline. They end the job if the driver fails. */
buffer gpu_pipeline_buffer(const gpu_pipeline *p);
/* Waits until all that was written is on the GPU, and frees the pipeline. */
void gpu_pipeline_close(gpu_pipeline *p);
