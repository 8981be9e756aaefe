/* Putting a call's buffers within the device's reach. */
#include "exec/offload/queue.h"

static const buffer *users_buffer(const offload *x, area a)
{
    return a == AREA_IN ? &x->call.in : &x->call.out;
}

static status place(offload *x, area a)
{
    offload_queue *const q = x->queue;
    placed_area *const placed = &x->areas[a];
    const size_t bytes = x->program.extent[a], transfer = x->program.largest_transfer[a];
    char *address = NULL;
    if (!bytes || (a != AREA_SCRATCH && !transfer)) {
        placed->buffer = *users_buffer(x, a);
        return STATUS_DONE;
    }
    if (a != AREA_SCRATCH && transfer >= q->device->limits.smallest_attached)
        address = buffer_address(users_buffer(x, a), 0, bytes);
    if (x->call.reducer && q->device->limits.aligns &&
        (uintptr_t)address % element_size(x->call.reducer->element))
        address = NULL;
    placed->region = (region){.address = address, .bytes = bytes};
    const status outcome =
        address ? STATUS_DONE : q->functions->allocate(q->group, bytes, &placed->region);
    if (outcome == STATUS_DONE) {
        placed->residence = address ? ATTACHED : STAGED;
        placed->buffer = packed_buffer(placed->region.address);
        q->staged_bytes += address ? 0 : bytes;
    }
    return outcome;
}

status place_areas(offload *x)
{
    for (area a = 0; a < AREAS; a++) {
        const status outcome = place(x, a);
        if (outcome != STATUS_DONE) {
            release_areas(x, false);
            return outcome;
        }
    }
    for (size_t i = 0; i < x->program.inputs.count; i++) {
        const span s = x->program.inputs.items[i];
        if (x->areas[s.area].residence == STAGED)
            buffer_read(users_buffer(x, s.area), s.offset, s.bytes,
                        x->areas[s.area].region.address + s.offset);
    }
    return STATUS_DONE;
}

void release_areas(offload *x, bool deliver)
{
    offload_queue *const q = x->queue;
    for (size_t i = 0; deliver && i < x->program.outputs.count; i++) {
        const span s = x->program.outputs.items[i];
        if (x->areas[s.area].residence == STAGED)
            buffer_write(users_buffer(x, s.area), s.offset, s.bytes,
                         x->areas[s.area].region.address + s.offset);
    }
    for (area a = 0; a < AREAS; a++) {
        placed_area *const placed = &x->areas[a];
        if (placed->residence == STAGED) {
            q->functions->free(q->group, &placed->region);
            q->staged_bytes -= x->program.extent[a];
        }
        placed->residence = USED_IN_PLACE;
    }
}
