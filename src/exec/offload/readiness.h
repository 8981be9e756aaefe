/* How an instruction's prerequisites stand on the device. */
#pragma once

#include "exec/offload/queue.h"

/* A prerequisite, in the device's terms. */
typedef struct {
    counter *counter; /* NULL: its instruction is not posted yet */
    uint64_t threshold;
    bool reached, failed;
} reading;

typedef struct {
    size_t unmet;
    reading one_unmet, one_failed;
} readiness;

reading read_count(const offload_queue *q, counter *c, uint64_t threshold);
reading read_prerequisite(const offload *x, size_t number, size_t k);
readiness assess(const offload *x, size_t number);

/* Counts 1 on `to`, when the reading's counter allows or at once if it has none. */
status post_add(const offload_queue *q, reading when, counter *to);

static inline unsigned slot_of(const offload *x, size_t number)
{
    return (x->states[number].base + x->program.instructions[number].turn) % WINDOW_SLOTS;
}
