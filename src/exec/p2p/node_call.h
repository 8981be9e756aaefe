/* A plan's node step, as a call among the ranks of this node. */
#pragma once

#include "exec/p2p/steps.h"

typedef struct {
    call call;
    /* Packed copies of spans that are not, or NULL. */
    char *in_copy, *out_copy;
} node_call;

status node_call_begin(node_call *n, workspace *w, const problem *whole, const step *s);
void node_call_end(node_call *n, workspace *w, const step *s);
