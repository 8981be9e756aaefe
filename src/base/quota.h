/* The limits that Linux's control groups, and so containers, put on this process's processor time.
 */
#pragma once

#include "base/basics.h"

/* All processes of the group share its limit. The two numbers are those of the group's folder,
 * which are the same in every container. */
typedef struct {
    uint64_t device, inode;
    uint64_t millicores;
} cpu_quota;

/* A group's limit holds for all groups below it, so there may be several. The nearest come first.
 */
enum { MOST_QUOTAS = 4 };
typedef struct {
    size_t count;
    cpu_quota of[MOST_QUOTAS];
} cpu_quotas;

/* `root` is "", or a folder that stands for the root, with `proc` and `sys` in it. */
cpu_quotas quotas_read(const char *root);
/* Whether these processes, all busy, would need more than one of their groups allows. */
bool quotas_are_exceeded(const cpu_quotas *all, size_t processes);
