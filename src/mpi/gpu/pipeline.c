#include "mpi/gpu/pipeline.h"

#include "core/kernels/copy.h"
#include "mpi/gpu/staging.h"

#include <stdlib.h>

typedef enum { ABSENT, COMING, PRESENT } chunk_state;

struct gpu_pipeline {
    layout layout; /* first, so that its functions can find the rest */
    gpu_place place;
    char *address, *staging;
    size_t bytes;
    size_t unsent_start, unsent_end; /* written to the staging, and adjacent */
    uint8_t chunks[];                /* each one's state */
};

static size_t chunk_count(size_t bytes)
{
    return divide_up(bytes, GPU_CHUNK_BYTES);
}

static void send_written(gpu_pipeline *p)
{
    const size_t at = p->unsent_start;
    if (p->unsent_end > at)
        gpu_start_copy(&p->place, p->address + at, p->staging + at, p->unsent_end - at);
    p->unsent_start = p->unsent_end;
}

/* What has been written goes first, so that it comes back with the rest. */
static void ask_for(gpu_pipeline *p, size_t chunk)
{
    const size_t at = chunk * GPU_CHUNK_BYTES;
    if (at >= p->bytes || p->chunks[chunk] != ABSENT)
        return;
    send_written(p);
    gpu_start_copy(&p->place, p->staging + at, p->address + at,
                   smaller(GPU_CHUNK_BYTES, p->bytes - at));
    p->chunks[chunk] = COMING;
}

static void await(gpu_pipeline *p, size_t chunk)
{
    if (p->chunks[chunk] != COMING)
        return;
    gpu_end_copies(&p->place);
    p->chunks[chunk] = PRESENT;
}

static void read_range(const layout *l, const void *from, size_t bytes, void *to)
{
    gpu_pipeline *const p = (gpu_pipeline *)l;
    const size_t start = (size_t)((const char *)from - p->address), end = start + bytes;
    for (size_t at = start, next; at < end; at = next) {
        const size_t chunk = at / GPU_CHUNK_BYTES;
        next = smaller((chunk + 1) * GPU_CHUNK_BYTES, end);
        ask_for(p, chunk);
        await(p, chunk);
        ask_for(p, chunk + 1);
        copy_bytes((char *)to + (at - start), p->staging + at, next - at);
    }
}

/* A copy that is still reading these bytes does no harm, since theirs follows it. */
static void write_range(const layout *l, void *to, size_t bytes, const void *from)
{
    gpu_pipeline *const p = (gpu_pipeline *)l;
    const size_t start = (size_t)((char *)to - p->address), end = start + bytes;
    if (start != p->unsent_end) {
        send_written(p);
        p->unsent_start = p->unsent_end = start;
    }
    for (size_t at = start; at < end; at = p->unsent_end) {
        const size_t chunk = at / GPU_CHUNK_BYTES;
        await(p, chunk);
        p->unsent_end = smaller((chunk + 1) * GPU_CHUNK_BYTES, end);
        copy_bytes(p->staging + at, (const char *)from + (at - start), p->unsent_end - at);
        if (p->unsent_end - p->unsent_start >= GPU_CHUNK_BYTES)
            send_written(p);
    }
}

gpu_pipeline *gpu_pipeline_open(const gpu_place *place, char *address, size_t bytes, char *staging)
{
    gpu_pipeline *const p = calloc(1, sizeof *p + chunk_count(bytes));
    if (!p)
        return NULL;
    p->layout = (layout){{.kind = SHAPE_OPAQUE, .size = 1}, 1, read_range, write_range};
    p->place = *place;
    p->address = address;
    p->staging = staging;
    p->bytes = bytes;
    return p;
}

buffer gpu_pipeline_buffer(const gpu_pipeline *p)
{
    return (buffer){.base = p->address, .layout = &p->layout};
}

void gpu_pipeline_close(gpu_pipeline *p)
{
    send_written(p);
    gpu_end_copies(&p->place);
    free(p);
}
