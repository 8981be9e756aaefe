#include "verify/sweep.h"

#include "verify/shm/data.h"

#include <stdlib.h>

/* No size is tried unasked with parameters that would cut it into more segments than this. */
enum { MOST_SEGMENTS = 1024 };

/* Reads a case's number as digits, one for each choice. */
typedef struct {
    uint64_t rest, cases;
} chooser;

static size_t choose(chooser *c, size_t options)
{
    const size_t digit = (size_t)(c->rest % options);
    c->rest /= options;
    c->cases *= options;
    return digit;
}

static void choose_size(chooser *c, const sweep *w, scenario *s)
{
    const size_t odd_unit = 12, n = (size_t)w->ranks;
    const bool reduces = collective_reduces(s->collective);
    if (w->bytes != ANY_SIZE) {
        s->bytes = w->bytes;
        s->unit = reduces && w->bytes % 8 == 0 ? 8 : 1;
        return;
    }
    s->unit = reduces ? odd_unit : 1;
    const size_t units[] = {0, 1, n - 1, 7 * n + 3, 4099, 5 * KiB * MiB / s->unit + 1};
    const size_t which = choose(c, s->collective == BARRIER ? 1 : LENGTH(units));
    s->bytes = units[which] * s->unit;
    /* What is no plan has real buffers. The longest go past a sender's window on two ranks. */
    if (!w->how.algorithm->build && which >= LENGTH(units) - 2) {
        const size_t each = shm_data_bytes(&(scenario){s->collective, s->ranks, .bytes = s->unit});
        const size_t all = which == LENGTH(units) - 1 && n <= 3 ? 2 * MiB : 96 * KiB;
        s->bytes = smaller(s->bytes, (all / each | 1) * s->unit);
    }
}

static uint64_t scrambled(uint64_t x)
{
    for (int i = 0; i < 2; i++)
        x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return x ^ x >> 29;
}

typedef enum {
    ONE_NODE,
    PAIRS,
    GROWING_RUNS,
    ROUND_ROBIN,
    SCATTERED,
    ONE_EACH,
    ARRANGEMENTS
} arrangement;

static int label_of(arrangement which, int rank, int ranks)
{
    int root = 1;
    while ((root + 1) * (root + 1) <= (which == GROWING_RUNS ? rank + 1 : ranks + 2))
        root++;
    const int labels[ARRANGEMENTS] = {
        [PAIRS] = rank / 2,
        [GROWING_RUNS] = root,
        [ROUND_ROBIN] = rank % root,
        [SCATTERED] =
            (int)(scrambled((uint64_t)rank << 16 | (uint64_t)ranks) % (uint64_t)(root + 1)),
        [ONE_EACH] = rank};
    return labels[which];
}

/* That of ONE_NODE stays NULL. False if memory ran out. */
static bool lay_out(placement *placements[ARRANGEMENTS], int ranks)
{
    int *const labels = calloc((size_t)ranks, sizeof *labels);
    bool made = labels;
    for (arrangement which = PAIRS; made && which < ARRANGEMENTS; which++) {
        for (int rank = 0; rank < ranks; rank++)
            labels[rank] = label_of(which, rank, ranks);
        made = (placements[which] = placement_create(labels, ranks));
    }
    free(labels);
    return made;
}

static scenario choose_scenario(chooser *c, const sweep *w, placement *const *placements)
{
    const algorithm *a = w->how.algorithm;
    scenario s = {.collective = a->collective, .ranks = w->ranks, .commutes = true};
    if (a->between_groups) {
        const int sizes[] = {1, w->ranks, w->ranks / 2 + 1, w->ranks + 3};
        s.remote_ranks = sizes[choose(c, LENGTH(sizes))];
    }
    if (collective_has_root(s.collective))
        s.root = w->root == NOBODY ? (int)choose(c, (size_t)w->ranks) : w->root;
    if (collective_reduces(s.collective))
        s.commutes = choose(c, 2);
    if (scenario_allows_in_place(&s))
        s.in_place = choose(c, 2);
    if (is_neighborhood(s.collective))
        s.topology = (topology_kind)choose(c, TOPOLOGIES);
    if (a->by_node) {
        s.placement = placements[choose(c, ARRANGEMENTS)];
        s.shares_memory = choose(c, 2);
    }
    choose_size(c, w, &s);
    return s;
}

/* About the length of what is cut into segments. */
static size_t cut_length(const scenario *s)
{
    const size_t ranks = (size_t)s->ranks, remote = larger((size_t)s->remote_ranks, 1);
    switch (s->collective) {
    case ALLGATHER:
    case ALLGATHERV:
        return s->bytes * (ranks + remote);
    case REDUCE_SCATTER:
    case REDUCE_SCATTER_BLOCK:
        return s->bytes * ranks * remote;
    default:
        return s->bytes;
    }
}

static size_t sliced_length(const scenario *s)
{
    return s->collective == REDUCE_SCATTER ? cut_length(s) : s->bytes;
}

static size_t pieces(size_t bytes, size_t size)
{
    return segment_count((span){.bytes = bytes}, size);
}

static method choose_method(chooser *c, const sweep *w, const scenario *s)
{
    /* Segments: none, too long, enough to reuse scratch, and on few ranks two laps of a ring. */
    const size_t bytes = cut_length(s), laps = w->ranks <= 8 ? 2 * (size_t)w->ranks + 1 : 2;
    const size_t sliced = sliced_length(s);
    const size_t options[PARAMETERS][4] = {
        [PARAMETER_RADIX] = {2, 3, 4, 7},
        [PARAMETER_FANOUT] = {1, 2, 4, 7},
        [PARAMETER_WINDOW] = {1, 2, 8, 100},
        [PARAMETER_SEGMENT] = {0, bytes + 1, bytes / 7 + 1, bytes / laps + 1},
        [PARAMETER_SLICE] = {0, sliced + 1, sliced / 2 + 1, sliced / 5 + 1},
        [PARAMETER_CELL] = {0, smaller(s->bytes, MiB), smaller(2 * s->bytes + 1, MiB), MiB},
        [PARAMETER_FRAGMENT] = {0, 0, s->bytes / 2 + 1, s->bytes / laps + 1},
        [PARAMETER_THRESHOLD] = {0, 1, s->bytes + 1, 2 * s->bytes},
    };
    const size_t capacities[4] = {0, s->bytes + 8, 3 * s->bytes + 16, 32 * s->bytes + 64};
    method how = w->how;
    for (parameter i = 0; i < PARAMETERS && !w->keeps_parameters; i++)
        if (how.algorithm->parameters[i].taken)
            how.value[i] = (how.algorithm->uses_envelopes && i == PARAMETER_FRAGMENT
                                ? capacities
                                : options[i])[choose(c, LENGTH(options[i]))];
    return how;
}

static bool run_cases(const sweep *w, placement *const *placements, size_t *count, error_text *why)
{
    chooser all = {0, 1};
    const scenario first = choose_scenario(&all, w, placements);
    choose_method(&all, w, &first);
    const bool samples = all.cases > w->cases;
    /* A sample draws again for a case that does not suit, but not for ever. */
    const uint64_t draws = samples ? 16 * (uint64_t)w->cases : all.cases;
    size_t ran = 0;
    for (uint64_t i = 0; i < draws && ran < w->cases; i++) {
        chooser c = {samples ? scrambled(i << 16 | (uint64_t)w->ranks) : i, 1};
        const scenario s = choose_scenario(&c, w, placements);
        const method how = choose_method(&c, w, &s);
        const size_t segments = larger(pieces(cut_length(&s), how.value[PARAMETER_SEGMENT]),
                                       pieces(sliced_length(&s), how.value[PARAMETER_SLICE]));
        if (!scenario_suits(&s, how.algorithm) ||
            (!how.algorithm->build && shm_data_bytes(&s) > MOST_SHM_BYTES) ||
            (w->bytes == ANY_SIZE && segments > MOST_SEGMENTS))
            continue;
        ran++;
        ++*count;
        if (!w->check(&s, &how, why))
            return false;
    }
    return true;
}

bool sweep_run(const sweep *w, size_t *count, error_text *why)
{
    placement *placements[ARRANGEMENTS] = {0};
    const bool right = !w->how.algorithm->by_node || lay_out(placements, w->ranks)
                           ? run_cases(w, placements, count, why)
                           : set_error(why, "out of memory");
    for (arrangement which = 0; which < ARRANGEMENTS; which++)
        free(placements[which]);
    return right;
}
