/* What a process can learn from its environment, with no help from MPI. */
#pragma once

#include "base/basics.h"

/* Patterns for the values of a switch. */
#define SWITCHED_ON "@(on|1|yes|true|enable?(d))"
#define SWITCHED_OFF "@(off|0|no|false|disable?(d))"

/* A pattern is fnmatch's, extended, in any letter case. NULL matches none. */
bool text_matches(const char *text, const char *pattern);

/* Whether this process says what needs saying once: it is rank 0, or no launcher's rank. */
bool speaks_for_job(void);
