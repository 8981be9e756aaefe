/* What `tutti doctor` has found in a job, and what it makes of that. */
#pragma once

#include "select/link_facts.h"

#include <stdio.h>

/* The strings are empty where there is nothing to say. */
typedef struct {
    char host[128];
    int ranks, nodes;
    bool is_crowded; /* on some node, ranks outnumber processors */
    int unbound_ranks;
    link_facts link; /* what holds of every node */

    /* From the library's own report. */
    char left_to_host[160];
    char blocking_path[16], blocking_reason[160]; /* of a short sum among the ranks of a node */
    char nonblocking_path[16], nonblocking_reason[160];
    int ranks_without_single_copy;
    char single_copy_reason[160];
} examination;

/* Whether this process may move between last-level caches or NUMA nodes. */
bool process_is_unbound(void);
/* Takes the report of a job that has made one allreduce and one iallreduce on each node. */
bool examination_read_report(examination *e, int descriptor);
/* Adds what this machine shows. */
void print_examination(const examination *e, FILE *to);
