/* sizes PAGE LINE: fails unless Tutti finds a page and a cache line of so many bytes. */
#include "core/kernels/copy.h"
#include "shm/heap.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static heap h;
    heap_init(&h, MiB);
    printf("a page has %zu bytes, and a line %zu\n", h.page, line_bytes);
    return argc != 3 || h.page != strtoul(argv[1], NULL, 10) ||
           line_bytes != strtoul(argv[2], NULL, 10);
}
