#include "algorithms/catalogue.h"

const algorithm *const catalogue[ALGORITHMS + 1] = {
#define X(descriptor) &descriptor,
#include "algorithms/catalogue.def"
};
