/* Single copy: reading and writing another process's private memory. Linux may forbid it, so the
 * ranks of a node try it at start-up and agree on the outcome. */
#pragma once

#include "base/basics.h"

#include <sys/types.h>

bool remote_read(pid_t process, uintptr_t from, void *to, size_t bytes);
bool remote_write(pid_t process, uintptr_t to, const void *from, size_t bytes);
