/* Where streaming stores pay. They pass the caches, and so need not first win the lines that they
 * overwrite. But the next reader then finds the data in memory, so they must be clearly faster.
 *
 * That depends on the caches' size and on where the cores lie just now. The two kinds of store race
 * fragment by fragment, so even a program's only long call gains. */
#pragma once

#include "core/kernels/race.h"
#include "core/traits.h"

/* Below this, the program is likely to find its output in the caches, and to need it there. */
#define STREAMED_OUTPUT_BYTES (4 * MiB)

typedef enum { TO_MESSAGE, FROM_MESSAGE, FROM_OWN_BLOCK, OF_SUM, STORE_USES } store_use;

typedef struct {
    race *race;
    store_use use;
    heat heat; /* its rival streams */
    uint64_t started;
} store_trial;

/* Like calls share a race. The fragment is stored between these two. */
store_trial store_trial_begin(store_use use, collective which, size_t block_bytes);
void store_trial_end(const store_trial *t, size_t bytes);

/* The two around a copy. */
void copy_or_stream(store_use use, collective which, size_t block_bytes, void *to, const void *from,
                    size_t bytes);

bool streaming_leads(store_use use, collective which, size_t block_bytes);
