/* Calls and sets of ranks, as messages name them. */
#pragma once

#include "base/text.h"
#include "core/problem.h"

typedef struct {
    char text[40];
} function_text;

/* "MPI_Bcast", "MPI_Ibcast" or "MPI_Bcast_init". */
function_text function_name(collective which, form shape);

/* Adds "rank 2" or "ranks 1, 4-7 and 30 more". `listed` of `count` ranks are given. */
void name_ranks(error_text *to, const int *ranks, size_t listed, size_t count);

/* Fills all of `to` with the program's text, made fit for a terminal and for JSON: control
 * characters, and bytes that are not UTF-8, become question marks. */
void copy_printable(char *to, size_t room, const char *text);
