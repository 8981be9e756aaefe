/* One rank's collective call, as every path receives it: the problem and its data. */
#pragma once

#include "core/buffer.h"
#include "core/kernels/reduce.h"
#include "core/problem.h"

typedef struct reducer {
    /* A predefined operation has a kernel. A user's has `apply`, and operation OPERATIONS. */
    reduce_kernel *kernel;
    void (*apply)(const struct reducer *, void *out, const void *left, const void *right,
                  size_t count);
    operation operation;
    element element;
    size_t unit;
    bool wants_whole; /* `apply` is given all that is combined at once */
} reducer;

/* out = left (op) right, on packed data. `out` may be the same as either operand. */
static inline void combine(const reducer *r, void *out, const void *left, const void *right,
                           size_t bytes)
{
    if (!r->kernel) {
        r->apply(r, out, left, right, quotient(bytes, r->unit));
        return;
    }
    /* Vector stores that straddle lines make a kernel wait for each of another core's in turn. */
    size_t head = bytes > 2 * KiB ? -(uintptr_t)out % CACHE_LINE : 0;
    if (head && head % r->unit == 0)
        r->kernel(out, left, right, head);
    else
        head = 0;
    r->kernel((char *)out + head, (const char *)left + head, (const char *)right + head,
              bytes - head);
}

/* A broadcast has only `out`. In place there is no `in`, or at a scatter's root no `out`. */
typedef struct {
    problem problem;
    buffer in, out;
    const reducer *reducer; /* NULL unless the collective reduces */
    /* How much longer this rank's place for its own block is than the block. MPI wants 0, but hosts
     * allow more. The problem has the size of the block where the input has one for each rank, and
     * otherwise that of the place. Only the node path follows this; see fit_to_plan. */
    ptrdiff_t spare;
    /* Unless NULL, the call is a step of that one's plan, and every block must fill its place. */
    const problem *outer;
    bool withholds; /* an earlier step has failed, so the receivers get an error and no data */
} call;
