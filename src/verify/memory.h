/* A symbolic buffer. It stores stretches, not bytes, so its size costs nothing. */
#pragma once

#include "verify/terms.h"

/* Byte k of a stretch is `value`, taken at byte origin + k of the inputs. */
typedef struct {
    size_t offset, bytes, origin;
    term value;    /* NO_TERM: never written */
    uint32_t step; /* one of those that wrote it, for messages */
} stretch;

/* All zeros is a buffer that nothing has written. */
typedef struct {
    stretch *stretches; /* ascending and apart */
    size_t count, room;
} memory;

/* The longest stretch that begins at `offset`, up to `bytes`. */
stretch memory_read(const memory *m, size_t offset, size_t bytes);
/* False if memory ran out. */
bool memory_write(memory *m, stretch written);
void memory_free(memory *m);
