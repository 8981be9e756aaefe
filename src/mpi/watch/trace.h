/* --trace: keeps each call's times in memory of a fixed size, and writes them at the end. */
#pragma once

#include "mpi/watch/tallies.h"

/* Names a call that was kept. 0 is none. */
typedef uint32_t trace_place;

/* The first rank begins with an empty trace. */
bool trace_open(bool owns_file, error_text *why);
/* Collective over the world. */
void trace_share(void);

/* Both need the lock of the tallies. */
trace_place trace_note(const call_tally *kind, size_t bytes, double began, double ended);
void trace_note_wait(trace_place place, double seconds);

/* Collective over the world. */
void trace_write(void);
/* This rank's calls alone, at any moment. */
void trace_write_early(const char *until);
