/* The labels of cells (see plan.h). A label has the length of its block. In an all-to-all it also
 * describes all of its sender's blocks, so that every rank learns the same of the whole exchange.
 */
#pragma once

#include "core/problem.h"
#include "plan/plan.h"

/* What the labels of a call add up to. */
typedef struct {
    size_t blocks; /* about how many leave their node, or with only one node their rank */
    size_t bytes;  /* on every rank, nearly all of those are at most this long */
} traffic;

/* The part that all labels of this rank share. */
uint64_t label_heading(const problem *x);
/* Writes the label, and clears what the block will not fill. */
void label_cell(char *cell, size_t cell_bytes, uint64_t heading, size_t block_bytes);
size_t label_length(const char *cell);
void label_count(traffic *sum, const char *cell);
