#include "verify/shm/data.h"

#include <stdlib.h>
#include <string.h>

/* An element that is being reduced. Shorter ones are single bytes, which are added. */
typedef struct __attribute__((packed, may_alias)) {
    uint32_t times, plus; /* a map x -> times * x + plus. Composing them shows their order */
    uint32_t shape;       /* shows the brackets too. Only in elements that have room for it */
} operand;

static uint64_t mix(uint64_t a, uint64_t b)
{
    const uint64_t x = (a * 31 + b + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static const scenario *reduced; /* a kernel has no argument for it */

static void reduce(void *out, const void *left, const void *right, size_t bytes)
{
    const size_t unit = reduced->unit;
    for (size_t at = 0; unit == 1 && at < bytes; at++)
        ((uint8_t *)out)[at] =
            (uint8_t)(((const uint8_t *)left)[at] + ((const uint8_t *)right)[at]);
    for (size_t at = 0; unit > 1 && at < bytes; at += unit) {
        const operand *const l = (const operand *)((const char *)left + at);
        const operand *const r = (const operand *)((const char *)right + at);
        operand *const sum = (operand *)((char *)out + at);
        sum->plus = l->plus + r->plus * (reduced->commutes ? 1 : l->times | 1);
        sum->times = (l->times | 1) * (r->times | 1);
        if (unit == sizeof(operand))
            sum->shape = (uint32_t)(mix(l->shape, r->shape) >> 32);
    }
}

static void write_input(uint8_t *to, int number, int sender, size_t offset, size_t bytes)
{
    const uint64_t seed = mix((uint64_t)number, (uint64_t)sender);
    for (size_t i = 0, length; i < bytes; i += length) {
        const uint64_t word = mix(seed, (offset + i) / 8);
        const size_t skipped = (offset + i) % 8;
        if ((length = smaller(8 - skipped, bytes - i)) == 8)
            memcpy(to + i, &word, 8);
        else
            memcpy(to + i, (const char *)&word + skipped, length);
    }
}

static size_t area_bytes(const role *r, area which)
{
    const size_t bytes = larger(r->input.area == which ? r->input.offset + r->input.bytes : 0,
                                r->output.area == which ? r->output.offset + r->output.bytes : 0);
    return round_up(bytes, CACHE_LINE) + CACHE_LINE;
}

static uint8_t *start_of(const shm_data *d, int rank, int number, span s)
{
    return d->memory + (size_t)number * d->places[d->scenario->ranks] + d->places[rank] + s.offset +
           (s.area == AREA_OUT ? area_bytes(&d->roles[rank], AREA_IN) : 0);
}

size_t shm_data_bytes(const scenario *s)
{
    const coll_traits *const t = traits_of(s->collective);
    const size_t ranks = (size_t)s->ranks;
    const size_t many = t->by_edge ? (is_grid(s->topology) ? 1 : 2) * MOST_EDGES
                        : t->personal || t->collects
                            ? collective_has_root(s->collective) ? 1 : ranks
                            : 0;
    return s->bytes >> 40 ? SIZE_MAX : s->bytes * ranks * (2 + many);
}

bool shm_data_make(shm_data *d, const scenario *s, int calls)
{
    const size_t ranks = (size_t)s->ranks;
    *d = (shm_data){reduced = s,
                    calloc(ranks, sizeof(role)),
                    calloc(ranks + 1, sizeof(size_t)),
                    .calls = calls,
                    .reducer = {.kernel = reduce, .unit = s->unit},
                    .digests = calloc((size_t)calls, sizeof(uint64_t))};
    if (!d->roles || !d->places || !d->digests)
        return false;
    for (int rank = 0; rank < s->ranks; rank++) {
        role *const r = &d->roles[rank];
        if (!scenario_role(s, rank, r))
            return false;
        d->places[rank + 1] = d->places[rank] + area_bytes(r, AREA_IN) + area_bytes(r, AREA_OUT);
    }
    const size_t bytes = round_up((size_t)calls * d->places[ranks], PAGE_BYTES);
    return (d->memory = aligned_alloc(PAGE_BYTES, bytes)) && memset(d->memory, POISON, bytes);
}

void shm_data_free(shm_data *d)
{
    for (int rank = 0; d->roles && rank < d->scenario->ranks; rank++)
        role_free(&d->roles[rank]);
    free(d->roles);
    free(d->places);
    free(d->memory);
    free(d->digests);
}

call shm_data_fill(const shm_data *d, int rank, int number)
{
    const role *const r = &d->roles[rank];
    write_input(start_of(d, rank, number, r->input), number, rank, 0, r->input.bytes);
    return (call){r->problem, packed_buffer(start_of(d, rank, number, (span){.area = AREA_IN})),
                  packed_buffer(start_of(d, rank, number, (span){.area = AREA_OUT})),
                  .reducer = collective_reduces(r->problem.collective) ? &d->reducer : NULL};
}

static void expect_arrivals(const scenario *s, int rank, int number, uint8_t *result)
{
    for (int edge = 0; edge < topology_sources(s->topology, s->ranks, rank).count; edge++) {
        const arrival a = scenario_arrival(s, rank, edge);
        if (a.sender == NOBODY)
            memset(result, POISON, a.bytes);
        else
            write_input(result, number, a.sender, a.origin, a.bytes);
        result += a.bytes;
    }
}

/* What MPI says that the rank gets. `spare` is as long. */
static void expect(const scenario *s, int rank, int number, uint8_t *result, uint8_t *spare)
{
    const coll_traits *const t = traits_of(s->collective);
    const int first = t->direction == ROOT_TO_ALL ? s->root : 0;
    const int end = t->direction == ROOT_TO_ALL    ? first + 1
                    : is_prefix_sum(s->collective) ? rank + (t->direction == UP_TO_SELF)
                                                   : s->ranks;
    for (int sender = first; sender < end; sender++) {
        const size_t bytes = scenario_block(s, sender, rank);
        size_t offset = 0;
        for (int before = 0; t->personal && before < rank; before++)
            offset += scenario_block(s, sender, before);
        write_input(t->reduces && sender ? spare : result, number, sender, offset, bytes);
        if (t->reduces && sender)
            reduce(result, result, spare, bytes);
        result += t->collects ? bytes : 0;
    }
}

/* Which brackets a sum has is the algorithm's affair, but all ranks of an allreduce need the same.
 */
static bool check_result(const shm_data *d, int rank, int number, uint8_t *expected,
                         error_text *why)
{
    const span output = d->roles[rank].output;
    const uint8_t *const got = start_of(d, rank, number, output);
    uint64_t digest = 1;
    for (size_t i = 0; d->scenario->unit == sizeof(operand) && i < output.bytes;
         i += sizeof(operand))
        digest =
            mix(digest, ((operand *)(expected + i))->shape = ((const operand *)(got + i))->shape) |
            1;
    if (memcmp(got, expected, output.bytes) != 0) {
        size_t at = 0;
        while (got[at] == expected[at])
            at++;
        return set_error(why, "byte %zu of the result is wrong", at);
    }
    if (!d->digests[number])
        d->digests[number] = digest;
    return d->scenario->collective != ALLREDUCE || digest == d->digests[number] ||
           set_error(why, "its sum has other brackets than another rank's");
}

bool shm_data_check(const shm_data *d, int rank, int number, error_text *why)
{
    const role *const r = &d->roles[rank];
    uint8_t *const input = start_of(d, rank, number, r->input);
    uint8_t *const room = calloc(larger(2 * r->output.bytes, r->input.bytes) + 1, 1);
    if (!room)
        return set_error(why, "out of memory");
    const bool has_result = r->output.bytes && !(d->scenario->collective == EXSCAN && rank == 0);
    write_input(room, number, rank, 0, r->input.bytes);
    bool right = (has_result && r->input.area == r->output.area) ||
                 !memcmp(input, room, r->input.bytes) || set_error(why, "its input has changed");
    if (right && has_result) {
        if (is_neighborhood(d->scenario->collective))
            expect_arrivals(d->scenario, rank, number, room);
        else
            expect(d->scenario, rank, number, room, room + r->output.bytes);
        right = check_result(d, rank, number, room, why);
        memset(start_of(d, rank, number, r->output), POISON, r->output.bytes);
    }
    memset(input, POISON, r->input.bytes);
    free(room);
    return right;
}

bool shm_data_is_all_poison(const shm_data *d)
{
    return *d->memory == POISON &&
           !memcmp(d->memory, d->memory + 1, (size_t)d->calls * d->places[d->scenario->ranks] - 1);
}
