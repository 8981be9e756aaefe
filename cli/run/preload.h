/* Decides whether a Tutti library fits what was found, and puts it into LD_PRELOAD. */
#pragma once

#include "run/detect.h"

bool preload_tutti(const host *chosen, const finding *program, error_text *why);
/* For Tutti's own MPI programs. Under the launcher of an MPI that has their ABI and another soname,
 * they get that MPI's library in place of their own. False if there is no memory for it. */
bool preload_launchers_mpi(const host *chosen);
