/* What a method costs on a placement: a flat one, or one in two levels. */
#pragma once

#include "cost/formulas.h"
#include "cost/outline.h"

/* Looks up once what all methods of an algorithm have in common. NULL if it has no formula. */
formula *formula_behind(const algorithm *a);
/* The call that all methods are held against, with no parameters yet. */
setting setting_of(const outline *o);
estimate estimate_of(const outline *o, const setting *call, const method *how, formula *cost);

/* A collective among the ranks of a node, on a vector or on blocks of this size. */
duration time_within(collective which, size_t ranks, size_t bytes, bool shares_memory);
