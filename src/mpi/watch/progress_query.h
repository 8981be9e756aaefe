/* Finds out how far other ranks have got, without their help. Each rank counts its calls in shared
 * memory, so any rank of a node that is waiting in Tutti can answer for the whole node. */
#pragma once

#include "base/basics.h"

typedef struct {
    int world_rank, counter;
    uint32_t calls;
    bool known;
} attendance;

/* Both are collective over the world. `asked` hears that another rank has taken up a call. */
void progress_query_start(void (*asked)(int counter, uint32_t call));
void progress_query_stop(void);
/* This rank's counters, two for each context. */
_Atomic uint32_t *progress_query_counters(void);

/* The rest needs the progress lock. */

/* Fills in the list as answers come, until the next question. An empty one asks nothing. */
void progress_query_ask(attendance *list, size_t count, uint32_t call);
/* Answers questions, and takes in answers. */
void progress_query_advance(void);
