/* What a script holds. */
#pragma once

#include "exec/p2p/script.h"

enum { MOST_ACTIONS = 64 };

typedef enum {
    LINE_START_SEND,
    LINE_START_RECEIVE,
    LINE_SEND, /* these two also wait */
    LINE_RECEIVE,
    LINE_WAIT,
    LINE_COPY,
    LINE_REDUCE,
    LINE_NODE, /* its `with` is the length of `from`, and its peer the root */
} line_kind;

/* A message's span is `to`, whichever way it goes. */
typedef struct {
    size_t bytes, to, from, with;
    int peer;
    uint8_t kind, to_area, from_area, with_area;
    uint8_t request; /* numbered in the order of starting; of a node step, its collective */
} line;

struct script {
    size_t scratch_bytes, length;
    problem problem;
    line lines[];
};
