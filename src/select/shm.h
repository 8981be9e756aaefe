/* The best of the shared-memory algorithms, which is what the choice `node` means. */
#pragma once

#include "select/predict.h"
#include "shm/node.h"

/* False if a plan does better, or none applies. Ranks may differ only in whether they lend. */
bool select_shm(method *best, const node *n, const problem *x, form shape);

/* The one that takes one step, in which every receiver reads from every sender. */
method flat_method(collective which);
bool is_flat(const method *how);
