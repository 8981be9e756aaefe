/* One rank's steps in a collective, as those who run, lower or verify them see them.
 * A plan holds no addresses and no run state, so a whole one can be kept and run again. */
#pragma once

#include "core/problem.h"
#include "plan/span.h"

typedef enum {
    STEP_SEND,       /* `from` goes to the peer's STEP_RECV */
    STEP_CONTRIBUTE, /* `from` goes to the peer's STEP_COMBINE */
    STEP_SIGNAL,     /* no bytes go to the peer's STEP_AWAIT */
    STEP_RECV,       /* to = incoming */
    STEP_COMBINE,    /* to = from (op) incoming, or the reverse; the runner finds room for it */
    STEP_AWAIT,
    STEP_COPY,   /* to = from; they never overlap */
    STEP_REDUCE, /* to = from (op) with */
    /* One collective on the node path, among the ranks of this node, with input `from` and output
     * `to`. Only in problems that share memory. Each waits for the one before. */
    STEP_NODE,
    STEP_ENCLOSE, /* the cell `to` gets a label, and the block `from` if that fits */
} step_kind;

/* Where only its two ends know a block's size, it may travel in a *cell* of an agreed size, which
 * other ranks can pass on. A block that does not fit goes directly, and the cell's label says so.
 * The receiver's step is the copy or the receive that its own size calls for, with the cell as
 * `with` and the sender as `root`. A runner follows the label, if the sender's size is another. */
enum { LABEL_BYTES = 8 };

static inline bool fits_cell(size_t bytes, span cell)
{
    return LABEL_BYTES + bytes <= cell.bytes;
}

static inline bool step_sends(step_kind kind)
{
    return kind <= STEP_SIGNAL;
}

static inline bool step_receives(step_kind kind)
{
    return kind >= STEP_RECV && kind <= STEP_AWAIT;
}

/* Steps are numbered from 0 in the order of building, and keep their numbers. */
#define NO_STEP SIZE_MAX

/* A step may start once all that it waits for have ended and the one it follows has started.
 * Messages from one rank to another, of all three kinds, match in that order. Since a combine
 * receives into the runner's own memory, that half of it need not wait, but only follow. */
typedef struct {
    step_kind kind;
    int peer;            /* NOBODY in a local step */
    bool incoming_first; /* of a combine: to = incoming (op) from */
    span to;             /* written. An operand of a reduction is the same span, or lies apart */
    span from, with;     /* read. Spans that a kind does not use are empty */
    size_t follows;      /* the last step in the same direction with this peer, or NO_STEP */
    size_t first_wait, waits; /* see plan_wait */
    /* Of a node step: a barrier, bcast, reduce, gather or scatter, and its root among the node's
     * ranks. A root whose own block is in place has an empty span for it. */
    collective collective;
    int root;
} step;

/* Plans grow a round at a time. Every algorithm is free of deadlock, even if sends wait for their
 * receives, when a runner holds this many rounds: that is, when it builds a round only after all
 * earlier steps have ended. Holding more lets more overlap, and is always safe. */
enum { SMALLEST_WINDOW = 1 };

/* All zeros is an empty plan. */
typedef struct plan {
    size_t first, end;    /* the steps held; those before `first` are retired */
    size_t rounds_built;  /* so far */
    size_t rounds;        /* in all; known after the first round */
    size_t scratch_bytes; /* the size of AREA_SCRATCH; known after the first round */
    bool failed;          /* memory ran out, and steps are missing */

    /* The rest is the builder's. Both arrays are rings, with a power of two of room. */
    step *steps;
    size_t *waits;
    size_t step_room, wait_room, wait_end;
    size_t fenced_first, fenced_end;
    const struct group *group;
    size_t *table, table_room;
} plan;

/* For first <= number < end. Building may move steps. */
static inline const step *plan_step(const plan *p, size_t number)
{
    return &p->steps[number & (p->step_room - 1)];
}

/* The number of an earlier step that `s` waits for, i < s->waits. It may have been retired. */
static inline size_t plan_wait(const plan *p, const step *s, size_t i)
{
    return p->waits[(s->first_wait + i) & (p->wait_room - 1)];
}

/* Forgets the steps before `number`, which must all have ended. */
static inline void plan_retire(plan *p, size_t number)
{
    p->first = number;
}

/* Empties the plan, and keeps its memory for the next. */
void plan_clear(plan *p);
void plan_free(plan *p);
/* Bytes of heap that it holds. */
size_t plan_footprint(const plan *p);

const char *step_name(step_kind kind);
