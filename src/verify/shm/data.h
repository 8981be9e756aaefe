/* Real buffers for all ranks of some calls. Each byte tells its call, its sender and its offset. */
#pragma once

#include "core/call.h"
#include "verify/scenario.h"

/* What lies wherever nobody has a right to look. */
enum { POISON = 0xdb };

typedef struct {
    const scenario *scenario;
    role *roles;    /* by rank */
    size_t *places; /* by rank: where its buffers begin within those of a call; then the end */
    unsigned char *memory;
    int calls;
    reducer reducer;
    uint64_t *digests; /* by call: of the first result of an allreduce */
} shm_data;

#define MOST_SHM_BYTES (512 * MiB)

/* About that of all buffers of one call. SIZE_MAX if it is beyond counting. */
size_t shm_data_bytes(const scenario *s);
/* Needs freeing either way. False without memory. */
bool shm_data_make(shm_data *d, const scenario *s, int calls);
void shm_data_free(shm_data *d);

/* Fills the rank's input, and gives its call. */
call shm_data_fill(const shm_data *d, int rank, int number);
/* Checks both buffers as the call ends, and poisons them. */
bool shm_data_check(const shm_data *d, int rank, int number, error_text *why);
/* Whether nothing has been written since, or beside them. */
bool shm_data_is_all_poison(const shm_data *d);
