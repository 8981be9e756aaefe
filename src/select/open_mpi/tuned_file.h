/* Open MPI's dynamic rules file: the classic format, versions 1 and 2, or JSON. */
#pragma once

#include "select/open_mpi/tuned.h"
#include "select/rules.h"

/* Adds all of its rules to the book, or none. An error names the file, the place and the cause. */
bool tuned_file_read(const char *name, const tuned_constants *all, rulebook *book, error_text *why);

/* A rule for the calls that `tuned` serves: blocking ones among two or more ranks. */
rule tuned_rule(source from, unsigned line, bounds ranks);
