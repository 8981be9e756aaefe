/* Which calls every host is known to get right. The answers are the same on all ranks of a call. */
#pragma once

#include "mpi/datatype/arguments.h"

/* Whether the host's result can differ from Tutti's only by the order of a sum. The call must be in
 * one group, and its datatype valid. */
bool host_is_interchangeable(const arguments *a);
/* Whether a reduction's bits may depend on the host. The arguments need not be valid. */
bool host_order_shows(const arguments *a);
