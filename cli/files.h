/* Writing results, so that an old file stays whole until the new one is. */
#pragma once

#include "base/text.h"

#include <stdio.h>

/* Finds out before the work whether write_file is likely to succeed. Changes nothing. */
bool can_write_file(const char *name, error_text *why);
/* The name "-" stands for standard output. */
bool write_file(const char *name, bool (*write)(const void *what, FILE *to), const void *what,
                error_text *why);
