/* Random ranges of random buffers, against a table of where each packed byte lies. */
#include "core/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_BYTES = 40000, MOST_BLOCKS = 6, ROOM = 1 << 18, TRIALS = 600 };

typedef struct {
    buffer buffer, blocks[MOST_BLOCKS];
    layout layouts[MOST_BLOCKS];
    size_t starts[MOST_BLOCKS + 1], bytes;
    size_t places[MOST_BYTES];
    char memory[ROOM], expected[ROOM];
} specimen;

static specimen one, other;
static char packed[MOST_BYTES + 1];

static size_t below(size_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % limit;
}

static void scramble(char *bytes, size_t count)
{
    for (size_t i = 0, x = below(1 << 30); i < count; i++, x += 0x9e3779b1)
        bytes[i] = (char)(x >> 20);
}

/* The irregular elements here hold their bytes backwards. */
static ptrdiff_t place_in(const layout *l, size_t byte)
{
    if (!l)
        return (ptrdiff_t)byte;
    const size_t inside = byte % l->size;
    const ptrdiff_t element = (ptrdiff_t)(byte / l->size) * l->extent;
    if (!l->run)
        return element - (ptrdiff_t)inside;
    return element + l->first + (ptrdiff_t)(inside / l->run) * l->stride +
           (ptrdiff_t)(inside % l->run);
}

static void pack(const layout *l, const void *elements, size_t count, void *to)
{
    for (size_t i = 0; i < count * l->size; i++)
        ((char *)to)[i] = ((const char *)elements)[place_in(l, i)];
}

static void unpack(const layout *l, void *elements, size_t count, const void *from)
{
    for (size_t i = 0; i < count * l->size; i++)
        ((char *)elements)[place_in(l, i)] = ((const char *)from)[i];
}

static const layout *draw_layout(layout *l)
{
    static const size_t runs[] = {1, 3, 4, 8, 16, 21};
    const size_t kind = below(4), run = runs[below(LENGTH(runs))], count = 1 + below(4);
    const ptrdiff_t step = (ptrdiff_t)(run + below(2)),
                    span = step * (ptrdiff_t)count + (ptrdiff_t)below(2);
    *l = (layout){.size = run * count,
                  .extent = below(4) ? span : -span,
                  .run = run,
                  .first = (ptrdiff_t)below(9) - 4,
                  .stride = below(4) ? step : -step};
    if (kind == 1) {
        const size_t size = below(20) ? l->size : LARGEST_CUT_ELEMENT;
        *l = (layout){.size = size, .extent = (ptrdiff_t)size + 1, .pack = pack, .unpack = unpack};
    }
    return kind ? l : NULL;
}

/* Adds a block of at most so many bytes at the start of free memory, and returns its end. */
static size_t add_block(specimen *s, size_t k, size_t most, size_t free)
{
    const layout *const l = draw_layout(&s->layouts[k]);
    size_t bytes = below(4) ? below(most) : 0;
    bytes -= l ? bytes % l->size : 0;
    ptrdiff_t low = 0, high = 0;
    for (size_t i = 0; i < bytes; i++) {
        const ptrdiff_t place = place_in(l, i);
        low = place < low ? place : low;
        high = place > high ? place : high;
    }
    s->blocks[k] = (buffer){.base = s->memory + free - low, .layout = l};
    for (size_t i = 0; i < bytes; i++)
        s->places[s->bytes++] = free + (size_t)(place_in(l, i) - low);
    s->starts[k + 1] = s->bytes;
    return free + (size_t)(high - low) + 2;
}

static void draw(specimen *s)
{
    const size_t blocks = below(2) ? 1 : 1 + below(MOST_BLOCKS), most = below(4) ? 300 : MOST_BYTES;
    size_t free = 1;
    s->bytes = 0;
    for (size_t k = 0; k < blocks; k++)
        free = add_block(s, k, most / blocks, free);
    s->buffer = (buffer){.blocks = s->blocks, .starts = s->starts, .block_count = blocks};
    if (blocks == 1 && below(4))
        s->buffer = s->blocks[0];
    scramble(s->memory, free);
    memcpy(s->expected, s->memory, ROOM);
}

static void ranges_are_read_and_written_as_if_packed(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        draw(&one);
        const size_t bytes = below(one.bytes + 1), offset = below(one.bytes - bytes + 1);
        packed[bytes] = 'x';
        buffer_read(&one.buffer, offset, bytes, packed);
        assert_int_equal(packed[bytes], 'x');
        for (size_t i = 0; i < bytes; i++)
            assert_int_equal(packed[i], one.expected[one.places[offset + i]]);

        scramble(packed, bytes);
        for (size_t i = 0; i < bytes; i++)
            one.expected[one.places[offset + i]] = packed[i];
        buffer_write(&one.buffer, offset, bytes, packed);
        assert_true(!memcmp(one.memory, one.expected, ROOM));
    }
}

static void ranges_are_copied_between_any_layouts(void **state)
{
    (void)state;
    for (int trial = 0; trial < 2 * TRIALS; trial++) {
        draw(&one);
        draw(&other);
        const size_t most = smaller(one.bytes, other.bytes),
                     bytes = below(2) ? most : below(most + 1);
        const size_t to = below(one.bytes - bytes + 1), from = below(other.bytes - bytes + 1);
        for (size_t i = 0; i < bytes; i++)
            one.expected[one.places[to + i]] = other.memory[other.places[from + i]];
        buffer_copy(&one.buffer, to, &other.buffer, from, bytes);
        assert_true(!memcmp(one.memory, one.expected, ROOM));
        assert_true(!memcmp(other.memory, other.expected, ROOM));
    }
}

static void only_a_range_within_a_packed_block_has_an_address(void **state)
{
    (void)state;
    char memory[16];
    const layout spaced = {.size = 1, .extent = 2, .run = 1};
    const buffer blocks[] = {packed_buffer(memory + 12),
                             packed_buffer(NULL),
                             packed_buffer(memory),
                             {.base = memory + 4, .layout = &spaced}};
    const buffer all = {.blocks = blocks, .starts = (size_t[]){0, 4, 4, 8, 12}, .block_count = 4};
    assert_ptr_equal(buffer_address(&blocks[0], 1, 3), memory + 13);
    assert_ptr_equal(buffer_address(&all, 1, 3), memory + 13);
    assert_ptr_equal(buffer_address(&all, 4, 4), memory);
    assert_null(buffer_address(&all, 3, 2));
    assert_null(buffer_address(&all, 8, 2));
}

static void a_null_base_makes_places_absolute(void **state)
{
    (void)state;
    char text[] = "a-b-c", got[4] = "";
    const layout absolute = {
        .size = 3, .extent = 5, .run = 1, .first = (intptr_t)text, .stride = 2};
    buffer_read(&(buffer){.layout = &absolute}, 0, 3, got);
    assert_string_equal(got, "abc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_read_and_written_as_if_packed),
        cmocka_unit_test(ranges_are_copied_between_any_layouts),
        cmocka_unit_test(only_a_range_within_a_packed_block_has_an_address),
        cmocka_unit_test(a_null_base_makes_places_absolute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
