/* --compare: deals a communicator's blocking calls to Tutti and to the host. The ranks agree
 * without a word, since they count the same calls. */
#pragma once

#include "mpi/datatype/arguments.h"
#include "mpi/watch/watch.h"

typedef enum { NO_TURN, TUTTIS_TURN, HOSTS_TURN } call_turn;

/* Why a call goes to the host in its turn. */
extern const char hosts_turn_reason[];

/* Collective over a new communicator, whose set-up began then. It may be MPI_COMM_NULL. */
void turns_note_made(MPI_Comm comm, double began);
void turns_note_set_up(double seconds);

call_turn turn_take(const arguments *a);
/* For a call that has failed, and that the other ranks need not have made. */
void turn_give_back(watch *w, collective which);

/* With the lock of the tallies. The seconds leave out all waiting. */
void turn_note(collective which, unsigned size_class, call_turn whose, double seconds);
/* Of this rank, at any moment. */
struct comparison;
void turns_compare(struct comparison *result);
