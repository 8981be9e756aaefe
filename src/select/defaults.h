/* The built-in choice of algorithm: the cost model's best. */
#pragma once

#include "select/predict.h"

/* Always applies to the problem, and rests only on agreed facts. Runs over p2p. It is the first of
 * rank_candidates, and is remembered, so asking again is cheap. */
method default_method(const problem *x, const link_model *preference);
