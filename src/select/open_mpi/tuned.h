/* The algorithms of Open MPI's `tuned` component, as preferences. */
#pragma once

#include "select/preference.h"

/* Open MPI's number for a collective. COLLECTIVES if Tutti has none such. */
enum { TUNED_COLLECTIVES = 22 };
collective tuned_collective(size_t number);

/* From a name or a number. -1 if `tuned` has no such algorithm; 0 stands for its own choice. */
int tuned_algorithm(collective which, const char *text);

typedef struct {
    size_t fanout, segment, requests;
} tuned_parameters;

/* What rules cannot say. */
typedef struct {
    int major_version;
    size_t bcast_radix, alltoall_requests;
} tuned_constants;

/* The host, if Tutti lacks the algorithm. */
preference tuned_preference(collective which, int number, tuned_parameters given,
                            const tuned_constants *all);
