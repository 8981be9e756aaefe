/* What a method costs on a placement: a flat one, or one in two levels. */
#pragma once

#include "cost/formulas.h"
#include "cost/outline.h"

/* Looks up once what all methods of an algorithm have in common. NULL if it has no formula. */
formula *formula_behind(const algorithm *a);
estimate estimate_of(const outline *o, const method *how, formula *cost);

/* Seconds for a collective among the ranks of a node, on a vector or on blocks of this size. */
double seconds_within(collective which, int ranks, double bytes, bool shares_memory);
