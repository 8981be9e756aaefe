/* Any collective in any form, on buffers that may overlap or differ in length between ranks. */
#pragma once

#include "cases/cases.h"
#include "support/sets.h"

#include <stdlib.h>

/* A host with no progress hook keeps the other forms, with its own faults. */
#define LAST_FORM (getenv("HOST_HAS_NO_HOOK") ? BLOCKING : PERSISTENT)

/* Each form of each collective in a set, which has a bit for each. */
#define EACH_CALL(set, which, f)                                    \
    for (collective which = 0; which < GLOBAL_COLLECTIVES; which++) \
        for (form f = 0; f <= LAST_FORM && (set) >> which & 1; f++)

/* Bytes are not reduced. Spaced ints have a derived type, and so a user's operation. */
typedef enum { INTS, SPACED_INTS, BYTES, ELEMENTS } element_kind;

typedef struct {
    char *buffer;
    size_t bytes;
    int counts[MAX_RANKS], places[MAX_RANKS], offsets[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
} call_side;

typedef struct {
    collective which;
    form form;
    element_kind element;
    MPI_Comm comm;
    int root;
    MPI_User_function *function;          /* a sum, in place of MPI_SUM */
    int sent[MAX_RANKS], room[MAX_RANKS]; /* what each rank names for one block, in elements */
    bool in_place;                        /* for reductions */
    bool overlaps;
    ptrdiff_t shift; /* if so, ints from the receive buffer to the send buffer */

    call_side send, receive;
    MPI_Op op;
    MPI_Request request;
    char *memory, *expected; /* both buffers between guards, and how they are to end */
    size_t bytes;
    int round;
} test_call;

/* A correct call on MPI_COMM_WORLD with blocks of n elements, for the caller to bend. */
test_call plain_call(collective which, form f, element_kind element, int n);
bool call_receives(const test_call *c);

/* Makes the buffers, with their data. */
void prepare_call(test_call *c);
/* Makes the MPI call and no more, with whatever the sides hold. */
int issue_call(test_call *c);
/* Issues the call, and starts it if it is persistent. */
int start_call(test_call *c);
/* Starts it and waits. */
int complete_call(test_call *c);
/* Checks every byte. After an error, the places of the blocks may hold anything. */
void check_call(test_call *c, bool failed);
void free_call(test_call *c);

/* All of the above. A persistent call runs twice, with new data. */
void try_call(test_call *c);

/* Whether the whole job shares a node. The first use is collective. */
bool on_one_node(void);
/* A copy of MPI_COMM_WORLD with this error handler. */
MPI_Comm handled_by(MPI_Comm_errhandler_function *function);
int class_of(int code);

/* Over TCP, Open MPI writes a long message past the end of a receive that is too short for it. */
static inline bool overruns_long_messages(void)
{
#ifdef OPEN_MPI
    return !on_one_node();
#else
    return false;
#endif
}
