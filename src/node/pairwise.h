/* A flow whose sizes only pairs of ranks know: gatherv, scatterv, alltoallv and alltoallw. */
#pragma once

#include "node/flow.h"

status pairwise(const flow *f);
