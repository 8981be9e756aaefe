/* The choice for a neighbourhood collective over messages. */
#pragma once

#include "algorithms/catalogue.h"
#include "select/link.h"

/* Each rank knows only its own edges and sizes, so this rests on the nodes and their link. */
method method_for_neighbors(const problem *x, const link_model *preference);
