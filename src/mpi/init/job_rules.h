/* The job's rules: the first rank reads Tutti's file and Open MPI's settings for all. */
#pragma once

#include "base/text.h"

/* At the first rank. A fault in Open MPI's file is only told, since Open MPI too goes on. */
bool job_rules_read(error_text *why);
/* Collective over the world. False if some rank is out of memory. */
bool job_rules_share(void);
