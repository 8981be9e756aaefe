/* What the ranks say of one call, summed so that any disagreement can be put into words. */
#pragma once

#include "core/call.h"
#include "diagnostics/names.h"

/* In the order in which a difference is worth telling. */
typedef enum {
    FACT_CALL,
    FACT_ROOT,
    FACT_OPERATION,
    FACT_BYTES,
    FACT_COUNTS,
    FACT_IN_PLACE,
    FACTS
} fact;

enum { MOST_PARTIES = 3, RANKS_KEPT = 6 };

/* Ranks that agree in all facts. */
typedef struct {
    uint64_t facts[FACTS];
    int size, first_ranks[RANKS_KEPT];
} party;

/* Plain data. Ranks that fit into no party are only counted. */
typedef struct {
    party parties[MOST_PARTIES];
    int unplaced;
    /* Where only pairs know sizes: sums of bytes sent less bytes expected, plain and weighted by
     * the sender, the receiver and a hash of both. One wrong pair can be read off them. */
    uint64_t excess, by_sender, by_receiver, by_hash;
} call_signature;

/* `rank` counts through both groups of an intercommunicator, where only the function is compared.
 */
void call_signature_of_call(call_signature *result, const call *c, form shape, int rank);
/* For a rank that frees the communicator, or ends. */
void call_signature_of_leaving(call_signature *result, bool finalizes, int rank);
/* `lower` has the lower ranks. The result may be either operand. */
void call_signature_merge(call_signature *result, const call_signature *lower,
                          const call_signature *higher);

/* If not, `why` is such as "rank 2 has root 1, the others root 0". */
bool call_signature_agrees(const call_signature *all, error_text *why);
/* The function that most ranks have called. */
function_text call_signature_function(const call_signature *all);
