/* Elements that are packed whole, into memory of their own: those that are too large to cut, and
 * those on a GPU. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/gpu/pipeline.h"

typedef struct staged {
    const datatype *type;
    intptr_t address;
    size_t count;
    bool is_output;
    gpu_place place;
    char *packed;
    gpu_pipeline *pipeline; /* or NULL. It then does the loading and storing */
    struct staged *next;
} staged;

/* Finds room, and sets what the call is to use. False without memory. */
bool staged_open(staged *s, bool may_pipeline, buffer *b);
void staged_load(const staged *s);
void staged_store(const staged *s);
void staged_close(const staged *s);
