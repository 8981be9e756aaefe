/* The built-in choice of algorithm: the cost model's best. */
#pragma once

#include "select/predict.h"

/* Always applies to the problem, and rests only on agreed facts. Runs over p2p. It is the first of
 * rank_candidates, unless it is a short scan or only pairs know their sizes. It is remembered, so
 * asking again is cheap. */
method default_method(const problem *x, const link_model *preference);
/* The fastest by the model, for a call that more is known of than its problem says. */
method best_method(const problem *x, const outline *o);
