/* A plan in a device's terms: every step has a counter, and starts when counters reach thresholds.
 *
 * A receive exposes a window and, when its conditions are met, signals the sender. The sender's
 * n-th transfer to that rank waits for its n-th signal. So data never arrives unasked, and
 * accumulations into the same bytes happen in the plan's order. */
#pragma once

#include "algorithms/catalogue.h"

typedef enum {
    COUNT_OF_INSTRUCTION, /* fragments that have landed; 1 when a local instruction has run */
    COUNT_SIGNALS_IN,     /* from the instruction's peer */
    COUNT_SIGNALS_OUT,    /* to it */
} count_kind;

/* Signals are counted here from the start of the program. */
typedef struct {
    count_kind kind;
    size_t instruction;
    uint64_t threshold;
} prerequisite;

typedef struct {
    step step; /* its `follows` and waits are replaced by what follows here */
    size_t round;
    size_t turn;                      /* earlier transfers in this direction with this peer */
    size_t fragment_bytes, fragments; /* an empty or local instruction has one fragment */
    prerequisite *prerequisites;
    size_t prerequisite_count;
    size_t dependents; /* prerequisites that name its counter */
} instruction;

typedef struct {
    span *items; /* in order, and apart */
    size_t count;
} span_list;

typedef struct {
    instruction *instructions;
    size_t length;
    prerequisite *prerequisites; /* all of them */

    size_t extent[AREAS];
    size_t largest_transfer[AREAS]; /* 0: only local copies touch the area */
    span_list inputs, outputs;      /* what staging must load first, and store afterwards */
} program;

/* Equal on all ranks. */
typedef struct {
    size_t message_bytes; /* of a put's fragment */
    size_t atomic_bytes;  /* of an accumulate's; a multiple of the element */
    bool seeds;           /* otherwise a combine's own operand is first copied into place */
} lowering;

/* A program is held whole, which limits its segments. All ranks get the same answer. */
bool is_short_enough_to_lower(const problem *x, const method *how);

/* The plan is whole, and round_ends says where its rounds end. False if memory ran out. */
bool lower(program *result, const plan *p, const size_t *round_ends, const lowering *how);
void program_free(program *p);

static inline size_t transfer_bytes(const step *s)
{
    return step_sends(s->kind) ? s->from.bytes : s->to.bytes;
}
