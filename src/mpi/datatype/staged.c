#include "mpi/datatype/staged.h"

#include "mpi/datatype/pack.h"
#include "mpi/gpu/staging.h"

#include <stdlib.h>

static size_t bytes_of(const staged *s)
{
    return s->count * s->type->size;
}

/* Only a GPU-aware host could pack any other. */
static bool is_for_driver(const staged *s)
{
    return s->place.driver && (s->type->packed || s->type->layout.element.kind != SHAPE_OPAQUE);
}

bool staged_open(staged *s, bool may_pipeline, buffer *b)
{
    s->packed = s->place.driver ? gpu_borrow(&s->place, bytes_of(s)) : malloc(bytes_of(s));
    if (s->packed && may_pipeline && s->place.driver && s->type->packed &&
        bytes_of(s) > 2 * GPU_CHUNK_BYTES)
        s->pipeline = gpu_pipeline_open(&s->place, datatype_buffer(s->type, s->address).base,
                                        bytes_of(s), s->packed);
    *b = s->pipeline ? gpu_pipeline_buffer(s->pipeline) : packed_buffer(s->packed);
    return s->packed;
}

void staged_load(const staged *s)
{
    const buffer elements = datatype_buffer(s->type, s->address);
    if (s->pipeline)
        return;
    if (is_for_driver(s))
        gpu_read(&s->place, &elements, bytes_of(s), s->packed);
    else
        host_pack(s->type->handle, &s->type->layout, (void *)s->address, s->count, s->packed);
}

void staged_store(const staged *s)
{
    const buffer elements = datatype_buffer(s->type, s->address);
    if (s->pipeline)
        return;
    if (is_for_driver(s))
        gpu_write(&s->place, &elements, bytes_of(s), s->packed);
    else
        host_unpack(s->type->handle, &s->type->layout, (void *)s->address, s->count, s->packed);
}

void staged_close(const staged *s)
{
    if (s->pipeline)
        gpu_pipeline_close(s->pipeline);
    if (s->place.driver)
        gpu_give_back(&s->place, s->packed, bytes_of(s));
    else
        free(s->packed);
}
