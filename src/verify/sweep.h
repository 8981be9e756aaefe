/* The cases that an algorithm is verified on: roots, awkward sizes, parameters, in place or not,
 * commutative or not, and for those that work by node, placements. They are the same from run to
 * run. */
#pragma once

#include "verify/verify.h"

#define ANY_SIZE SIZE_MAX

typedef bool verifier(const scenario *s, const method *how, error_text *why);

typedef struct {
    method how;
    bool keeps_parameters; /* else they vary too */
    int ranks;             /* between groups, of the first */
    int root;              /* NOBODY: any */
    size_t bytes;          /* or ANY_SIZE */
    size_t cases;          /* all of them if there are no more than this, else a sample */
    verifier *check;
} sweep;

/* Stops at the first failure. Adds the cases that it ran to *count. */
bool sweep_run(const sweep *w, size_t *count, error_text *why);
