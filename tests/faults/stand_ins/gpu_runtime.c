/* Stands in for libcuda. Tutti must not start it. */
#include <stdlib.h>

__attribute__((visibility("default"))) int cuInit(unsigned flags)
{
    (void)flags;
    abort();
}
