#include "exec/p2p/labels.h"

#include <endian.h>
#include <string.h>

/* From the lowest bits: the length; the logarithm of the sender's usual block; and the number of
 * its blocks, as a few digits and a shift. */
enum { LENGTH_BITS = 48, SIZE_BITS = 6, SHIFT_BITS = 5, DIGIT_BITS = 5 };

static size_t field(const char *cell, int first, int bits)
{
    uint64_t label;
    memcpy(&label, cell, sizeof label);
    return le64toh(label) >> first & ((UINT64_C(1) << bits) - 1);
}

uint64_t label_heading(const problem *x)
{
    if (!is_all_to_all(x->collective))
        return 0;
    const int *const node_of = x->placement ? x->placement->node_of : NULL;
    size_t by_size[LENGTH_BITS + 1] = {0}, blocks = 0, size = LENGTH_BITS, shift = 0;
    for (int peer = 0; peer < x->ranks; peer++) {
        const size_t bytes = x->in_starts[peer + 1] - x->in_starts[peer];
        if (bytes && (node_of ? node_of[peer] != node_of[x->rank] : peer != x->rank)) {
            by_size[smaller(bit_width(bytes - 1), LENGTH_BITS)]++;
            blocks++;
        }
    }
    /* A few long blocks go directly, and need not lengthen all cells. */
    for (size_t longer_ones = by_size[size]; size && longer_ones <= blocks / 8;)
        longer_ones += by_size[--size];
    while (blocks >> shift >> DIGIT_BITS)
        shift++;
    return (((blocks >> shift) << SHIFT_BITS | shift) << SIZE_BITS | size) << LENGTH_BITS;
}

void label_cell(char *cell, size_t cell_bytes, uint64_t heading, size_t block_bytes)
{
    const uint64_t label = htole64(heading | block_bytes);
    const size_t used = LABEL_BYTES + (LABEL_BYTES + block_bytes <= cell_bytes ? block_bytes : 0);
    memcpy(cell, &label, sizeof label);
    memset(cell + used, 0, cell_bytes - used);
}

size_t label_length(const char *cell)
{
    return field(cell, 0, LENGTH_BITS);
}

void label_count(traffic *sum, const char *cell)
{
    const int shift_at = LENGTH_BITS + SIZE_BITS, digits_at = shift_at + SHIFT_BITS;
    sum->bytes = larger(sum->bytes, (size_t)1 << field(cell, LENGTH_BITS, SIZE_BITS));
    sum->blocks += field(cell, digits_at, DIGIT_BITS) << field(cell, shift_at, SHIFT_BITS);
}
