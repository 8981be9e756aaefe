#include "shm/hierarchy.h"

#include <stdlib.h>
#include <string.h>

static int compare_ranks(const void *left, const void *right, void *context)
{
    const place *const places = context;
    const int a = *(const int *)left, b = *(const int *)right;
    const int level = parting_level(&places[a], &places[b]);
    if (level == LEVELS)
        return a - b;
    return places[a].within[level] < places[b].within[level] ? -1 : 1;
}

/* Cuts a stretch of the row into at most FAN_IN groups, where the machine parts most widely.
 * Group g is from starts[g] to starts[g + 1]. */
static int cut(const int *row, const place *places, int begin, int end, int *starts)
{
    int widest = LEVELS, parts = 0;
    for (int i = begin + 1; i < end && end - begin > FAN_IN; i++) {
        const int level = parting_level(&places[row[i - 1]], &places[row[i]]);
        widest = level < widest ? level : widest;
    }
    for (int i = begin; i < end; i++)
        if (i == begin || parting_level(&places[row[i - 1]], &places[row[i]]) <= widest)
            starts[parts++] = i;
    const int merged = (parts + FAN_IN - 1) / FAN_IN;
    const int each = merged > 1 && merged < FAN_IN ? FAN_IN : merged;
    int groups = 0;
    for (int part = 0; part < parts; part += each)
        starts[groups++] = starts[part];
    starts[groups] = end;
    return groups;
}

/* Walks down to this rank. Deeper children come earlier in the row, so they are put in front. */
static void descend(hierarchy *h, const place *places, int ranks, int mine, int *starts)
{
    for (int begin = 0, end = ranks; end - begin > 1;) {
        const int groups = cut(h->row, places, begin, end, starts);
        int group = 0;
        while (group + 1 < groups && starts[group + 1] <= mine)
            group++;
        ASSUME(groups > 1);
        if (mine == begin) {
            memmove(h->neighbours + groups - 1, h->neighbours, (size_t)h->children * sizeof(int));
            for (int g = 1; g < groups; g++)
                h->neighbours[g - 1] = h->row[starts[g]];
            h->children += groups - 1;
        } else if (mine == starts[group]) {
            h->parent = h->row[begin];
            h->end = starts[group + 1];
        }
        begin = starts[group];
        end = starts[group + 1];
    }
    h->neighbours[h->children] = h->parent;
}

bool hierarchy_build(hierarchy *h, const place *places, int ranks, int rank, ordering order)
{
    const size_t n = (size_t)ranks;
    int *const memory = malloc((4 * n + 1) * sizeof *memory);
    if (!memory)
        return false;
    *h = (hierarchy){.row = memory,
                     .position = memory + n,
                     .neighbours = memory + 2 * n,
                     .end = ranks,
                     .parent = NOBODY};
    for (int i = 0; i < ranks; i++)
        h->row[i] = i;
    if (order == BY_PLACE)
        qsort_r(h->row, n, sizeof(int), compare_ranks, (void *)places);
    for (int i = 0; i < ranks; i++)
        h->position[h->row[i]] = i;
    descend(h, places, ranks, h->position[rank], memory + 3 * n);
    return true;
}

void hierarchy_free(hierarchy *h)
{
    free(h->row);
}

int hierarchy_toward(const hierarchy *h, int rank, int target)
{
    const int at = h->position[target];
    if (at < h->position[rank] || at >= h->end)
        return h->parent;
    int child = h->children - 1;
    while (h->position[h->neighbours[child]] > at)
        child--;
    return h->neighbours[child];
}
