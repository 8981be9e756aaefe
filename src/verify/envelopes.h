/* Runs the exchange of envelopes itself for all ranks of a scenario, on real buffers. Its messages
 * end in any order, and a send only once it has been received. */
#pragma once

#include "verify/scenario.h"

/* Several calls in a row. One rank comes late, and only its neighbours may wait for it. */
bool verify_envelopes(const scenario *s, const method *how, error_text *why);

/* Is told of each message of one call as it is posted, and of which of the rank's earlier ones has
 * led to it, or NO_STEP. Once it has been matched, it is told a receive's true length. */
typedef struct {
    bool (*post)(void *subject, int rank, step s, size_t cause);
    void (*match)(void *subject, int rank, size_t number, size_t bytes);
    void *subject;
} envelope_recorder;

bool record_envelopes(const scenario *s, const method *how, const envelope_recorder *recorder,
                      error_text *why);
