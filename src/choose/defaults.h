/* The built-in choice of algorithm, by rank count and bytes. */
#pragma once

#include "algorithms/catalogue.h"

/* Always applies to the problem, and rests only on agreed facts. Runs over p2p. */
method default_method(const problem *x);
