/* One order of operands for each reduction, given its rank count and root. */
#pragma once

#include "core/call.h"
#include "select/preference.h"

/* Whether the order can change the call's result. Integers give the same bits in any. */
bool order_matters(const call *c);

/* Over p2p. Which one it is may depend on the size, but its order does not. */
method canonical_method(const problem *x);
/* Whether the node path has that order too. */
bool node_is_canonical(const problem *x);
