/* Programs that do something unusual around their collectives. */
#pragma once

#include "support/job.h"

enum { SHORT = 3, MEDIUM = 4000, LONG = 100000 };

/* Six collectives on `count` ints a rank, each checked. Two are nonblocking. */
void tour(MPI_Comm comm, int count);
/* Each rank's part is its rank plus one. */
void check_sum(MPI_Comm comm, int sum);

/* processes.c */
void killed_in_a_collective(void);
void aborts(void);
void forks(void);
void spawns(void);
void forbids_single_copy_midway(void);

/* limits.c */
void million_calls(void);
void uses_up_tags(void);
void uses_up_mailboxes(void);
void uses_up_buffers(void);
void wraps_device_counters(void);

/* features.c */
void tours(void);
void writes_a_file(void);
void starts_inside_finalize(void);

/* The words after the mishap's name. */
extern char **arguments;
